import { createAgent, defineTool, openai } from 'deeploop';
import t from 'tap';
import { add, call, calls, delegate, results, setUp } from './support.ts';

const model = openai({ model: 'scripted', baseURL: 'http://127.0.0.1:1/v1' });
const sub = { name: 'sub', description: 'Sub.' };

t.test('bad configuration throws at creation, and names the cause', async (t) => {
  for (const [options, message] of [
    [{ model: undefined }, /needs a model/],
    [{ model: 'gpt' }, /function for "model", got string.*openai\(/],
    [{ plugins: [{ async reduce() {} }] }, /cannot be async/],
    [{ instruction: 'x' }, /no option "instruction".*instructions/],
    [{ tools: { add } }, /array for "tools"/],
    [{ tools: [add, add] }, /Two tools are named "add"/],
    [{ tools: [add], plugins: [{ tools: [add] }] }, /Two tools are named "add"/],
    [{ tools: [{ ...add, name: 'task' }] }, /Two tools are named "task"/],
    [{ tools: [{ ...add, name: 'a.b' }] }, /letters, digits.*"a\.b"/],
    [{ maxSteps: 0 }, /above 0 for "maxSteps"/],
    [{ language: 'fr' }, /'en' or 'zh'/],
    [{ todos: { prompt: 'x' } }, /no option "prompt"/],
    [{ prompts: { nope: 'x' } }, /no option "nope"/],
    [{ plugins: [{ wrapTools() {} }] }, /no option "wrapTools"/],
    [{ plugins: [Promise.resolve({})] }, /Await it/],
    [{ subagents: [sub, sub] }, /Two sub-agents/],
    [{ subagents: [{ name: 'sub' }] }, /needs a description/],
    [{ subagents: [{ ...sub, subagents: [{ ...sub, tools: [add, add] }] }] }, /Two tools/],
  ]) {
    t.throws(() => createAgent({ model, ...options }), message);
  }
  t.throws(() => defineTool({ name: 'x', execute() {} }), /no option "execute"/);
  await t.rejects(createAgent({ model }).run('Go', { stopAt: 30_000 }), /Date.now\(\) \+/);
  await t.rejects(createAgent({ model }).run('Go', { abortSignal: null }), /no option "abortSignal"/);
});

t.test('a language and replaced strings reach the sub-agents', async (t) => {
  const { agent, requests } = await setUp(
    t,
    { Go: [calls(delegate('sub', 'Job')), { text: '好' }], Job: [call('nope'), { text: '好' }] },
    { language: 'zh', prompts: { unknownTool: (name) => `${name}?` }, subagents: [sub] },
  );
  await agent.run('Go');
  t.match(requests[1].messages[0].content, /计划/);
  t.same(results(requests[2]), ['Error: nope?']);
});

t.test('a model is any function', async (t) => {
  const echo = async ({ messages }) => ({ message: { role: 'assistant', content: messages[0].content } });
  t.equal((await createAgent({ model: echo }).run('Hi')).answer, 'Hi');
});
