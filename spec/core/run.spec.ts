import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent, memoryJournal, RunError } from 'deeploop';
import t from 'tap';
import { add, call, calls, delegate, failure, never, ofType, plan, results, scripted, setUp, spy } from '../support.ts';

const sum = (a) => call('add', { a, b: 1 });
const said = ({ messages }) => messages.map(({ role, content }) => `${role}: ${content}`);

t.test('run and stream give the same events and result', async (t) => {
  const replies = {
    '*': [{ calls: [{ id: 'c', name: 'add', args: { a: 1, b: 2 } }], reasoning: 'Hm' }, { text: 'It is 3.' }],
  };
  const { agent, events, onEvent } = await setUp(t, replies, { tools: [add] });
  const result = await agent.run('Go', { onEvent });
  const run = agent.stream('Go');
  t.equal(run.then, undefined);
  const streamed = [];
  for await (const event of run) streamed.push(event.type);
  t.same(
    streamed,
    events.map(({ type }) => type),
  );
  t.same(
    streamed.join(' '),
    'input agent.started reasoning usage reply tool.started tool.finished text usage reply agent.finished',
  );
  t.same((await run.result).messages, result.messages);
  t.same(ofType(await result.journal.read(), 'text'), [], 'deltas are not stored');
});

t.test('a listener that throws, rejects or hangs does not disturb the run', async (t) => {
  const { agent } = await setUp(t, { '*': [sum(1), { text: 'Ok' }] }, { tools: [add] });
  for (const onEvent of [() => JSON.parse('{'), () => Promise.reject(new Error('Mine')), never]) {
    t.equal((await agent.run('Go', { onEvent })).answer, 'Ok');
  }
  t.equal((await agent.stream('Go').result).answer, 'Ok', 'nor does a stream that nobody reads');
});

t.test('the step limit keeps the work, and each resume has a fresh allowance', async (t) => {
  const { agent } = await setUp(t, [1, 2, 3, 4].map(sum).concat({ text: 'Ok' }), { tools: [add], maxSteps: 3 });
  const error = await failure(agent.run('Go'));
  t.ok(error instanceof RunError);
  t.match(error, { code: 'max_steps', message: /3 model calls.*maxSteps/ });
  t.same(results(error.partial), ['2', '3', '4']);
  const { journal } = error.partial;
  t.same(results(await agent.resume({ journal })), ['2', '3', '4', '5']);
  t.equal((await agent.resume({ journal })).answer, 'Ok', 'a finished run just gives its answer');
});

t.test('a job run in slices has the history of an unbroken one', async (t) => {
  const script = (name, ...replies) =>
    replies.map((reply, n) => ({ ...reply, calls: reply.calls?.map((call) => ({ ...call, id: name + n })) }));
  const { model } = await scripted(t, {
    Go: script(
      'p',
      plan('> A'),
      call('work', { n: 1 }),
      calls(delegate('general-purpose', 'Sub')),
      { text: 'Early' },
      plan('x A'),
      { text: 'Ok' },
    ),
    Sub: script('c', call('work', { n: 2 }), call('work', { n: 3 }), { text: 'Worked' }),
  });
  const [work, done] = spy('work');
  const agent = createAgent({ model, tools: [work] });
  const unbroken = await agent.run('Go');

  // Each slice's time runs out as its first reply arrives.
  const slice = () => {
    const stopAt = new Date(Date.now() + 60_000);
    return { stopAt, onEvent: ({ type }) => type === 'reply' && stopAt.setTime(0) };
  };
  let result = await agent.run('Go', slice());
  let slices = 1;
  for (; result.status === 'paused'; slices++) {
    t.same(result.asks, []);
    result = await agent.resume({ journal: memoryJournal(JSON.parse(JSON.stringify(result.journal))), ...slice() });
  }
  t.equal(slices, 9);
  t.same([result.messages, result.answer, result.usage], [unbroken.messages, unbroken.answer, unbroken.usage]);
  t.equal(done.length, 6);
});

t.test('steering arrives once: after a batch, during the last turn, or after a pause', async (t) => {
  const [work] = spy('work', () => run.send('During tools'));
  const [hold] = spy('hold', (_, { answer, pause }) => (answer ? 'held' : (run.send('Before the pause') ?? pause())));
  const replies = [call('work'), { text: 'First' }, call('hold'), { text: 'Second' }];
  const script = (_, { step }) => {
    if (step === 1) run.send('During the last turn');
    return replies[step];
  };
  const { agent } = await setUp(t, script, { tools: [work, hold] });
  const run = agent.stream('Go');
  const { journal, asks, messages } = await run.result;
  t.equal(messages.at(-1).content, 'Before the pause');
  t.throws(() => run.send('Too late'), /not sent/);
  t.same(said(await agent.stream({ journal, answers: { [asks[0].id]: { decision: 'approve' } } }).result), [
    ...['user: Go', 'assistant: null', 'tool: (no output)', 'user: During tools', 'assistant: First'],
    ...['user: During the last turn', 'assistant: null', 'tool: held', 'user: Before the pause', 'assistant: Second'],
  ]);
});

t.test('a journal carries a conversation, for one run at a time', async (t) => {
  const { agent } = await setUp(t, [{ text: 'A', delay: 30 }, { text: 'B' }]);
  const journal = memoryJournal();
  t.equal((await failure(agent.resume({ journal }))).code, 'journal');
  const first = agent.run('One', { journal });
  t.match(await failure(agent.run('Rival', { journal })), { code: 'journal', message: /Another run/ });
  (await first).messages[0].content = 'Tampered';
  const second = await agent.run('Two', { journal });
  t.same(said(second), ['user: One', 'assistant: A', 'user: Two', 'assistant: B']);
  t.equal(second.usage.modelCalls, 1);
});

t.test('a journal that fails at any write stops the run before the next effect, and is released', async (t) => {
  const [work, done] = spy('work');
  const script = {
    Go: [calls(delegate('general-purpose', 'Sub')), { text: 'Ok' }],
    Sub: [call('work'), { text: 'Worked' }],
  };
  const { agent } = await setUp(t, script, { tools: [work] });
  for (let failAt = 1; ; failAt++) {
    done.length = 0;
    const journal = memoryJournal();
    let writes = 0;
    const open = async () => {
      const writer = await journal.open();
      return {
        ...writer,
        append: (events) => (++writes === failAt ? Promise.reject(new Error('Disk full')) : writer.append(events)),
      };
    };
    const error = await agent.run('Go', { journal: { ...journal, open } }).catch((error) => error);
    if (error.status === 'done') return t.ok(failAt > 10, `${failAt - 1} writes`);
    t.match(error, { code: 'journal', message: /Disk full/ });
    t.equal(writes, failAt);
    const marked = ofType(await journal.read(), 'tool.started').filter(({ name }) => name === 'work');
    t.equal(done.length, marked.length, 'a tool ran only if its marker was stored');
    if (failAt === 1) continue;
    t.equal((await agent.resume({ journal })).answer, 'Ok');
    t.equal(done.length, 1);
  }
});

t.test('an imported history is made valid', async (t) => {
  const { agent, requests } = await setUp(t, [{ text: 'Ok' }], { instructions: 'Mine.', todos: false });
  const toolCall = (id, args) => ({ id, type: 'function', function: { name: 'ls', arguments: args } });
  const { messages } = await agent.run([
    { role: 'tool', tool_call_id: 'gone', content: 'orphan' },
    { role: 'user', content: [{ type: 'text', text: 'Look' }] },
    {
      role: 'assistant',
      content: '',
      tool_calls: [toolCall('a', '{"x":'), toolCall('a', ''), toolCall('b', '{}')],
      refusal: null,
    },
    { role: 'tool', tool_call_id: 'a', content: 'first' },
    { role: 'system', content: 'Late.' },
    { role: 'tool', tool_call_id: 'a', content: 'second' },
    { role: 'assistant', content: null },
    { role: 'user', content: 'Next' },
  ]);
  t.same(requests[0].messages[0], { role: 'system', content: 'Mine.\n\nLate.' });
  t.match(results(requests[0]), ['first', 'second', /unknown/]);
  t.same(
    messages.map(({ role }) => role),
    ['system', 'user', 'assistant', 'tool', 'tool', 'tool', 'user', 'assistant'],
  );
  for (const input of [
    '',
    [],
    undefined,
    [{ role: 'human', content: 'Hi' }],
    [{ role: 'user' }],
    [{ role: 'system', content: 'Only' }],
  ]) {
    t.equal((await failure(agent.run(input))).code, 'config');
  }
});

t.test('a hook that throws fails the run, and one that hangs cannot hold an abort', async (t) => {
  const { model } = await scripted(t, () => ({ text: 'Ok' }));
  const boom = () => JSON.parse('{');
  for (const hook of ['reduce', 'decide', 'wrapAgent', 'wrapModel']) {
    const error = await failure(createAgent({ model, plugins: [{ [hook]: boom }] }).run('Go'));
    t.match(error, { code: 'plugin', cause: SyntaxError }, hook);
  }
  for (const step of [{ type: 'note', kind: 'again', text: 'Again' }, { type: 'stop' }]) {
    t.match(await failure(createAgent({ model, plugins: [{ decide: () => step }] }).run('Go')), { message: /decide/ });
  }
  const counter = { name: 'counter', reduce: (_, { type }) => type === 'usage' && boom() };
  t.match(await failure(createAgent({ model, plugins: [counter] }).run('Go')), {
    code: 'plugin',
    message: /reduce of plugin "counter"/,
  });
  const stuck = createAgent({ model, plugins: [{ wrapModel: never }] });
  const controller = new AbortController();
  sleep(5).then(() => controller.abort());
  t.equal((await failure(stuck.run('Go', { signal: controller.signal }))).code, 'aborted');
});

t.test('many runs and calls share one signal with no leak warning', async (t) => {
  const warnings = [];
  process.on('warning', (warning) => warnings.push(warning.message));
  const [wait] = spy('wait', (_, { signal }) => sleep(5, 'ok', { signal }));
  const { agent } = await setUp(t, { '*': [calls(...Array(20).fill(['wait'])), { text: 'Ok' }] }, { tools: [wait] });
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 20 }, () => agent.run('Go', { signal })));
  t.same(warnings, []);
});

t.test('a whole history that extends the journal is stored once, and any other replaces it', async (t) => {
  const { agent } = await setUp(t, () => ({ text: 'Ok' }));
  const user = (content) => ({ role: 'user', content });
  const { journal, messages } = await agent.run([{ role: 'system', content: 'Mine' }, user('One')]);
  const second = await agent.run([...messages, user('Two')], { journal });
  t.same(ofType(await journal.read(), 'input')[1].messages, [user('Two')]);
  t.same(said(await agent.run([...second.messages.slice(3), user('Three')], { journal })), [
    'user: Two',
    'assistant: Ok',
    'user: Three',
    'assistant: Ok',
  ]);
});

t.test('a listener that changes an event changes nothing else', async (t) => {
  const { agent } = await setUp(t, [plan('x A', 'x B'), { text: 'Ok' }]);
  const { todos } = await agent.run('Go', { onEvent: (event) => event.todos?.reverse() });
  t.match(todos, [{ content: 'A' }, { content: 'B' }]);
});

t.test('a journal that hangs cannot hold an abort', async (t) => {
  const agent = createAgent({ model: never });
  const journals = [{ open: never }, { open: async () => ({ events: [], append: never, close() {} }) }];
  const controller = new AbortController();
  const runs = journals.map((journal) => failure(agent.run('Go', { journal, signal: controller.signal })));
  await sleep(5).then(() => controller.abort());
  t.match(await Promise.all(runs), [{ code: 'aborted' }, { code: 'aborted' }]);
});
