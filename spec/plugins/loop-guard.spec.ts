import t from 'tap';
import { call, calls, failure, ofType, setUp, spy } from '../support.ts';

const [look] = spy('look', () => 'nothing');
const cycle =
  (...replies) =>
  (_, { step }) =>
    replies[step % replies.length];

for (const [name, replies, requestCount] of [
  ['one call with its keys reordered', cycle(call('look', { a: 1, b: [2] }), call('look', '{"b":[2], "a":1}')), 6],
  ['two calls in turn', cycle(call('look', { at: 'A' }), call('look', { at: 'B' })), 12],
  [
    'parallel calls, reordered',
    cycle(calls(['look', { n: 1 }], ['look', { n: 2 }]), calls(['look', { n: 2 }], ['look', { n: 1 }])),
    6,
  ],
  ['broken JSON', cycle(call('look', '{"a":')), 6],
  ['a huge result', cycle(call('huge')), 6],
]) {
  t.test(`repeating ${name} gets one warning, then ends the run`, async (t) => {
    const tools = [look, spy('huge', () => 'x'.repeat(100_000))[0]];
    const { agent, requests, events, onEvent } = await setUp(t, replies, { tools });
    t.match(await failure(agent.run('Go', { onEvent })), { code: 'loop', message: /look|huge/ });
    t.same(
      ofType(events, 'note').map(({ kind }) => kind),
      ['loop'],
    );
    t.equal(requests.length, requestCount);
  });
}

t.test('polling whose result changes, and the same check between different edits, are not loops', async (t) => {
  const [poll, seen] = spy('poll', () => `${seen.length}%`);
  const polls = Array.from({ length: 10 }, () => [call('poll'), call('look')]).flat();
  const edits = Array.from({ length: 10 }, (_, n) => [call('look', { n }), call('look')]).flat();
  const { agent, events, onEvent } = await setUp(t, [...polls, ...edits, { text: 'Ok' }], { tools: [poll, look] });
  t.equal((await agent.run('Go', { onEvent })).answer, 'Ok');
  t.same(ofType(events, 'note'), []);
});

t.test('a model that heeds the warning goes on, and a later loop has a warning of its own', async (t) => {
  const thrice = (n) => Array(3).fill(call('look', { n }));
  const { agent, events, onEvent } = await setUp(t, [...thrice(1), ...thrice(2), { text: 'Ok' }], { tools: [look] });
  await agent.run('Go', { onEvent });
  t.equal(ofType(events, 'note').length, 2);
});

t.test('the guard can be switched off', async (t) => {
  const { agent } = await setUp(t, cycle(call('look')), { tools: [look], loopGuard: false, maxSteps: 9 });
  t.equal((await failure(agent.run('Go'))).code, 'max_steps');
});

t.test('a tool that polls, or a call that waits, is no loop', async (t) => {
  const polling = (rounds, ...turns) => [...Array(rounds).fill(turns).flat(), { text: 'Ready.' }];
  const [status] = spy('status', () => 'running');
  const [sleep] = spy('sleep', () => new Promise((resolve) => setTimeout(resolve, 950)));
  for (const [replies, tools] of [
    [polling(20, call('status')), [{ ...status, polls: true }]],
    [polling(4, call('status'), call('sleep')), [status, sleep]],
  ]) {
    const { agent } = await setUp(t, replies, { tools });
    t.notMatch(JSON.stringify((await agent.run('Go')).messages), /runtime-note/);
  }
  const { agent } = await setUp(t, () => call('status'), { tools: [status] });
  t.match(await failure(agent.run('Go')), { code: 'loop', message: /polls: true/ });
});
