import { verify } from 'deeploop/plugins';
import t from 'tap';
import { calls, delegate, failure, plan, results, setUp } from '../support.ts';

const is42 = () => verify(async (answer) => (answer === '42' ? undefined : `${answer} is wrong.`));

t.test('the model is told what is wrong, and a refused answer is no part of the result', async (t) => {
  const { agent, requests } = await setUp(t, [{ ...plan('x A'), text: '41' }, {}, { text: '42' }], {
    plugins: [is42()],
  });
  t.equal((await agent.run('Go')).answer, '42');
  t.match(requests[2].messages.at(-1), { role: 'user', content: /41 is wrong/ });
});

t.test('after three corrections the run fails with the problem, and a resume has three more', async (t) => {
  const { agent } = await setUp(
    t,
    ['1', '2', '3', '4', '42'].map((text) => ({ text })),
    { plugins: [is42()] },
  );
  const error = await failure(agent.run('Go'));
  t.match(error, { code: 'unverified', message: /4 is wrong/ });
  t.equal((await agent.resume({ journal: error.partial.journal })).answer, '42');
});

t.test('it checks only the agent that lists it', async (t) => {
  const replies = {
    Go: [
      calls(delegate('general-purpose', 'One'), delegate('free', 'Two'), delegate('checked', 'Three')),
      { text: '42' },
    ],
    One: [{ text: '1' }],
    Two: [{ text: '2' }],
    Three: [{ text: '3' }, { text: '42' }],
  };
  const check = is42();
  const subagents = [
    { name: 'free', description: 'Free.' },
    { name: 'checked', description: 'Checked.', plugins: [check] },
  ];
  const { agent } = await setUp(t, replies, { plugins: [check], subagents });
  t.same(results(await agent.run('Go')), ['1', '2', '42']);
});

t.test('a check that throws, or gives neither nothing nor a text, never passes', async (t) => {
  for (const check of [() => false, () => true, () => '', () => Promise.reject(new Error('No tests.'))]) {
    const { agent } = await setUp(t, [{ text: '42' }], { plugins: [verify(check)] });
    t.match(await failure(agent.run('Go')), { code: 'plugin', message: /verify/ });
  }
  t.throws(() => verify('npm test'), /takes a function/);
});
