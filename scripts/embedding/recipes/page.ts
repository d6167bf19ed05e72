import { memoryJournal, openai, type Result } from 'deeploop';
import { approval } from 'deeploop/plugins';
import { supportAgent } from './agent.js';

const find = (selector: string) => document.querySelector(selector) as HTMLInputElement;

// The page's own server passes /v1 on to the provider, and adds the key there.
const model = openai({ baseURL: `${location.origin}/v1`, model: 'my-model' });
const agent = supportAgent(model, [approval({ tools: ['refund'] })]);

async function show(run: Promise<Result>): Promise<void> {
  find('#approve').hidden = true;
  try {
    const { answer, asks = [], journal } = await run;
    const [ask] = asks;
    if (ask) sessionStorage.setItem('paused', JSON.stringify(journal));
    find('output').textContent = ask
      ? `${ask.path.join(' > ')}: ${ask.tool} ${JSON.stringify(ask.args)}?`
      : `${answer}`;
    find('#approve').hidden = !ask;
    find('#approve').onclick = () => {
      sessionStorage.removeItem('paused');
      if (ask) show(agent.resume({ journal, answers: { [ask.id]: { decision: 'approve' } } }));
    };
  } catch (error) {
    find('output').textContent = String(error);
  }
}

find('#send').onclick = () => {
  sessionStorage.removeItem('paused');
  show(agent.run(find('input').value));
};

// After a reload, resuming with no answers gives the same asks again.
const paused = sessionStorage.getItem('paused');
if (paused) show(agent.resume({ journal: memoryJournal(JSON.parse(paused)) }));
