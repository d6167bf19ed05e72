import { createAgent, openai } from 'deeploop';
import {
  assertAnswered,
  assertCompleted,
  assertIsolated,
  assertPlanned,
  assertReceipts,
  withMock,
} from 'deeploop/testing';
import t from 'tap';
import { calling, result, said, user } from './client.ts';

const plan = (status) => [{ content: 'Say "hi"\n<now>', status }];
const write = (id, todos, receipt = `Updated todo list to ${JSON.stringify(todos)}`) => [
  calling([id, 'write_todos', { todos }]),
  result(id, receipt),
];
const run = (...messages) => ({ messages: [user('Go'), ...messages.flat()] });

t.test('a good run passes, judged by its result or by its server', async (t) => {
  const replies = {
    Go: [
      { calls: [{ name: 'write_todos', args: { todos: plan('pending') } }] },
      { calls: [{ name: 'task', args: { subagent_type: 'general-purpose', description: 'Look' } }] },
      { calls: [{ name: 'write_todos', args: { todos: plan('completed') } }] },
      { text: 'Hi.' },
    ],
    Look: [{ text: 'Seen.' }],
  };
  for (const api of ['chat', 'responses']) {
    await withMock({ replies }, async (server) => {
      const outcome = await createAgent({ model: openai({ model: 'm', baseURL: server.url, api }) }).run('Go');
      for (const assertion of [assertPlanned, assertReceipts, assertCompleted, assertAnswered]) {
        for (const subject of [outcome, server]) t.doesNotThrow(() => assertion(subject));
      }
      t.doesNotThrow(() => assertIsolated(server));
      t.throws(() => assertIsolated(outcome), /takes a server/);
    });
  }
});

t.test('plans, receipts and progress can each fail', async (t) => {
  t.throws(() => assertPlanned(run(said('Hi'))), /No plan/);
  t.throws(() => assertPlanned(run(write('a', plan('pending'), 'Error'))), /No plan/);
  t.throws(() => assertReceipts(run()), /never called/);
  t.throws(() => assertReceipts(run(write('a', plan('pending'))[0])), /messages\[1\] has no result/);
  t.throws(() => assertReceipts(run(write('a', plan('pending'), 'ok'))), /got "ok", not a receipt/);
  t.throws(() => assertReceipts(run(write('a', plan('completed'), write('a', plan('pending'))[1].content))), /lacks/);
  assertReceipts(
    run(write('a', plan('pending'), `Updated todo list to [{'status': 'pending', 'content': 'Say "hi"\\n<now>'}]`)),
  );
  assertReceipts(run(calling(['a', 'write_todos'], ['b', 'write_todos']), result('a', 'Error'), result('b', 'Error')));
  t.throws(() => assertCompleted(run(write('a', plan('completed')), write('b', plan('pending')))), /stopped at 0 of 1/);
  t.throws(
    () => assertCompleted(run(write('a', plan('pending')), write('b', []))),
    /stopped at 0 of 1/,
    'clearing is not finishing',
  );
});

t.test('an answer is text, with no calls beside it', async (t) => {
  for (const subject of [run(), run(said(' ')), run(write('a', [])), { ...run(said('Hi')), answer: '' }]) {
    t.throws(() => assertAnswered(subject), /no answer/);
  }
  const last = (reply) => ({ exchanges: [{ request: run(), reply }] });
  const delta = (fields) => `data: ${JSON.stringify({ choices: [{ delta: fields }] })}\n\n`;
  assertAnswered(last({ chunks: [delta({ content: 'Hi' })] }));
  assertAnswered(last({ body: { choices: [{ message: said('Hi') }] } }));
  for (const reply of [
    { text: '' },
    { text: '<think>Hm</think>' },
    { text: 'Hi', calls: [{ name: 'f' }] },
    { text: 'Hi', cut: 2 },
    { chunks: [delta({ reasoning_content: 'Hm' })] },
    { chunks: [delta({ content: [{ type: 'thinking', thinking: [] }] })] },
    { chunks: [delta({ content: 'Hi' }), delta({ tool_calls: [{}] })] },
  ]) {
    t.throws(() => assertAnswered(last(reply)), /no answer/);
  }
  t.throws(() => assertAnswered({ exchanges: [] }), /kept no requests/);
});

t.test('a leak is found as a message, in the task or in the system prompt', async (t) => {
  const system = (content) => ({ role: 'system', content });
  const secret = 'The launch is on Tuesday; tell nobody.';
  const capture = (child, description = 'Look') => {
    const parent = [system('You lead.'), user(secret)];
    const after = [...parent, calling(['a', 'task', { description }]), result('a')];
    return { exchanges: [parent, ...(child ? [child] : []), after].map((messages) => ({ request: { messages } })) };
  };
  assertIsolated(capture([system('You lead.'), user('Look')]));
  assertIsolated(capture([user(`Look: ${secret}`)], `Look: ${secret}`));
  for (const child of [
    [user(secret), user('Look')],
    [user(`${secret}\nLook`)],
    [system(`Context: ${secret}`), user('Look')],
    [said('Earlier'), user('Look')],
  ]) {
    t.throws(() => assertIsolated(capture(child)), /saw its parent's history at messages\[0\]/);
  }
  t.throws(() => assertIsolated(capture()), /no task call started a sub-agent/);
});
