import { createAgent } from 'deeploop';
import { budget } from 'deeploop/plugins';
import t from 'tap';
import { call, calls, delegate, failure, results, scripted, setUp, spy } from '../support.ts';

t.test("one budget spans the tree, and a larger one resumes the child's work", async (t) => {
  const [work, done] = spy('work');
  const usage = { inputTokens: 90, outputTokens: 10 };
  const { model, requests } = await scripted(t, {
    Go: [
      { ...calls(delegate('general-purpose', 'Sub')), usage },
      { text: 'Ok', usage },
    ],
    Sub: [call('work', { n: 1 }, { usage }), call('work', { n: 2 }, { usage }), { text: 'Worked', usage }],
  });
  const agent = (tokens) => createAgent({ model, tools: [work], plugins: [budget({ tokens })] });
  const error = await failure(agent(250).run('Go'));
  t.match(error, { code: 'budget', message: /300 .*250/ });
  const { journal } = error.partial;
  t.equal((await failure(agent(250).resume({ journal }))).code, 'budget');
  t.equal(requests.length, 3);
  t.same(results(await agent(1000).resume({ journal })), ['Worked']);
  t.equal(done.length, 2);
});

t.test('a server that reports no usage cannot spend without end', async (t) => {
  const replies = (_, { step }) => call('work', { step }, { usage: false });
  const { agent, requests } = await setUp(t, replies, { tools: [spy('work')[0]], plugins: [budget({ tokens: 3000 })] });
  t.equal((await failure(agent.run('Go'))).code, 'budget');
  t.ok(requests.length < 10);
});
