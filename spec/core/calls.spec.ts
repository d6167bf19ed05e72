import { setTimeout as sleep } from 'node:timers/promises';
import { defineTool, Halt } from 'deeploop';
import t from 'tap';
import { add, call, calls, failure, never, ofType, results, setUp, spy } from '../support.ts';

t.test("a model's mistakes are short error results, and the run goes on", async (t) => {
  const deep = `{"a":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;
  const turn = calls(
    ['serach'],
    ['add', '{"a":1,'],
    ['add', '[1,2]'],
    ['add', { a: 'one' }],
    ['add', deep],
    ['add', { a: 1, b: 2 }],
  );
  const { agent } = await setUp(t, [turn, { text: 'Ok' }], { tools: [add] });
  t.match(results(await agent.run('Go')), [
    /^Error: There is no tool "serach"\. The tools are: add, /,
    /^Error: .*not a valid JSON object.*\{"a":1,$/,
    /^Error: .*not a valid JSON object/,
    /^Error: Invalid arguments: must have required property 'b'; a: must be number$/,
    /^Error: JSON is nested more than 100 levels/,
    /^3$/,
  ]);
});

t.test('whatever a tool throws or returns, the model gets it as text', async (t) => {
  const circular = {};
  circular.self = circular;
  const thrown = [new Error('Boom'), 'text', { message: 'Plain' }, { code: 42 }, undefined, circular];
  const returned = [undefined, '', null, 0, { n: 1n }, new Map([['k', new Set([1])]]), '\ud83d'];
  const tools = [spy('fail', ({ n }) => Promise.reject(thrown[n]))[0], spy('give', ({ n }) => returned[n])[0]];
  const turn = calls(...thrown.map((_, n) => ['fail', { n }]), ...returned.map((_, n) => ['give', { n }]));
  const { agent, requests } = await setUp(t, [turn, { text: 'Ok' }], { tools });
  await agent.run('Go');
  t.same(results(requests[1]), [
    ...['Boom', 'text', 'Plain', '{"code":42}', 'undefined', 'an object that has no message'].map(
      (text) => `Error: ${text}`,
    ),
    ...['(no output)', '(no output)', 'null', '0', '{"n":"1"}', '[["k",[1]]]', '\ufffd'],
  ]);
});

t.test('results are committed as they finish, and enter the history in call order', async (t) => {
  const [wait] = spy('wait', ({ ms }) => sleep(ms, ms));
  const { agent, events, onEvent } = await setUp(
    t,
    [calls(['wait', { ms: 60 }], ['wait', { ms: 1 }]), { text: 'Ok' }],
    { tools: [wait] },
  );
  t.same(results(await agent.run('Go', { onEvent })), ['60', '1']);
  t.same(
    ofType(events, 'tool.finished').map(({ content }) => content),
    ['1', '60'],
  );
});

t.test("a provider's repeated ids never mix up calls", async (t) => {
  const [read] = spy('read', ({ n }, { id }) => `${n} ${id}`);
  const turn = (...pairs) => ({ calls: pairs.map(([id, n]) => ({ id, name: 'read', args: { n } })) });
  const replies = [
    turn(['read:0', 1]),
    turn(['read:0', 2]),
    turn(['read:0', 3], ['read:0', 4]),
    turn(['', 5], ['x', 6], ['x', 7]),
    { text: 'Ok' },
  ];
  const { agent } = await setUp(t, replies, { tools: [read] });
  const result = await agent.run('Go');
  t.same(
    results(result).map((text) => text[0]),
    [...'1234567'],
  );
  t.equal(new Set(results(result).map((text) => text.slice(2))).size, 7, 'each has its own idempotency key');
  const ids = result.messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);
  t.same(ids, ['read:0', 'read:1', 'read:2', 'read:3', 'call00004', 'x', 'call00006']);
});

t.test('a tool that ignores its signal times out, and its late failure is ignored', async (t) => {
  const signals = [];
  const [hang] = spy('hang', (_, { signal }) => signals.push(signal) && never());
  const [late] = spy('late', () => sleep(40).then(() => Promise.reject(new Error('Late'))), { timeout: 10 });
  const [slow] = spy('slow', () => sleep(80, 'in time'), { timeout: Infinity });
  const { agent } = await setUp(t, [calls(['hang'], ['late'], ['slow']), { text: 'Ok' }], {
    tools: [hang, late, slow],
    toolTimeout: 20,
  });
  t.match(results(await agent.run('Go')), [/timed out after 0\.02 s/, /timed out after 0\.01 s/, 'in time']);
  t.ok(signals[0].aborted);
});

for (const by of ['journal', 'messages']) {
  t.test(`after an abort every call has one result, and the conversation goes on by ${by}`, async (t) => {
    const controller = new AbortController();
    const tools = [spy('fast', async () => 'real')[0], spy('slow', () => controller.abort() ?? never())[0]];
    const { agent, requests } = await setUp(t, [calls(['fast'], ['slow']), { text: 'Ok' }], { tools });
    const { code, partial } = await failure(agent.run('Go', { signal: controller.signal }));
    t.equal(code, 'aborted');
    t.equal(ofType(await partial.journal.read(), 'tool.finished').length, 1, 'the stand-in is not journalled');
    const next = { role: 'user', content: 'Next' };
    await (by === 'journal' ? agent.run([next], { journal: partial.journal }) : agent.run([...partial.messages, next]));
    t.match(results(requests[1]), [/^real$/, /outcome is unknown/]);
  });
}

t.test('a resume reports a started call as unknown, unless its tool is replayable', async (t) => {
  const controller = new AbortController();
  const keys = [];
  const [charge, charged] = spy('charge', never);
  const run = (_, { id }) => (keys.push(id) === 1 ? (controller.abort() ?? never()) : 'again');
  const { agent } = await setUp(t, [calls(['charge'], ['get']), { text: 'Ok' }], {
    tools: [charge, spy('get', run, { replayable: true })[0]],
  });
  const { partial } = await failure(agent.run('Go', { signal: controller.signal }));
  t.match(results(await agent.resume({ journal: partial.journal })), [/outcome is unknown/, /^again$/]);
  t.equal(charged.length, 1);
  t.equal(keys[0], keys[1]);
});

t.test('wrappers nest in order, see valid calls only, and have their edits validated', async (t) => {
  const log = [];
  const layer = (name, edit) => ({
    async wrapTool(call, next) {
      log.push(`${name} in`);
      const result = await next({ ...call, args: edit(call.args) });
      log.push(`${name} out`);
      return result;
    },
  });
  const plugins = [layer('outer', (args) => args), layer('inner', ({ a, b }) => ({ a: a * 10, b: b || 'bad' }))];
  const replies = [call('add', { a: 1, b: 2 }), call('add', { a: 1, b: 0 }), call('add', {}), { text: 'Ok' }];
  const { agent } = await setUp(t, replies, { tools: [add], plugins });
  t.match(results(await agent.run('Go')), [/^12$/, /b: must be number/, /required/]);
  t.same(log, Array(2).fill(['outer in', 'inner in', 'inner out', 'outer out']).flat());
});

t.test('a tool that changes its arguments does not change the record', async (t) => {
  const [sort] = spy('sort', ({ items }) => items.sort());
  const { agent } = await setUp(t, [call('sort', { items: [2, 1] }), { text: 'Ok' }], { tools: [sort] });
  const { journal } = await agent.run('Go');
  t.same(ofType(await journal.read(), 'tool.started')[0].args, { items: [2, 1] });
});

t.test('a tool can pause for an answer of its own', async (t) => {
  const [ask] = spy('ask', ({ reply }, { answer, pause }) => (answer ? reply : pause()));
  const { agent } = await setUp(t, [call('ask', { question: 'Colour?' }), { text: 'Ok' }], { tools: [ask] });
  const { asks, journal } = await agent.run('Go');
  const answers = { [asks[0].id]: { decision: 'edit', args: { reply: 'Blue' } } };
  t.match(results(await agent.resume({ journal, answers })), [/^Blue/]);
});

t.test('a second ask has its own id, so a repeated answer cannot approve it', async (t) => {
  const [ask, seen] = spy('ask', (_, { pause }) => (seen.length < 3 ? pause() : 'done'));
  const { agent } = await setUp(t, [call('ask')], { tools: [ask] });
  const { asks, journal } = await agent.run('Go');
  const answers = { [asks[0].id]: { decision: 'approve' } };
  await agent.resume({ journal, answers });
  t.match(await agent.resume({ journal, answers }), { status: 'paused', asks: [{ id: `${asks[0].id}#2` }] });
  t.equal(seen.length, 2);
});

t.test('a hook cannot pause a call that has had its effect', async (t) => {
  const [pay, paid] = spy('pay');
  const review = { wrapTool: (call, next, { pause }) => next(call).then(pause) };
  const { agent } = await setUp(t, [call('pay')], { tools: [pay], plugins: [review] });
  t.match(await failure(agent.run('Go')), { code: 'plugin', message: /The tool ran.*Pause before/ });
  t.equal(paid.length, 1);
});

t.test("a tool that spawns survives its child's pause", async (t) => {
  const [gated] = spy('gated', (_, { answer, pause }) => (answer ? 'ran' : pause()));
  const [boss] = spy('boss', async (_, { spawn }) => {
    const child = await spawn({ name: 'child', tools: [gated] }, 'Sub');
    return child instanceof Halt ? child : child.answer;
  });
  const { agent } = await setUp(
    t,
    { Go: [call('boss'), { text: 'Ok' }], Sub: [call('gated'), { text: 'Did it' }] },
    { tools: [boss] },
  );
  const { asks, journal } = await agent.run('Go');
  t.same(results(await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } })), ['Did it']);
});

t.test('no value is silently changed on its way to or from a tool', async (t) => {
  const [get, seen] = spy('get', () => new Response('Body'));
  const turn = calls(['get', '{"id":1234567890123456789}'], ['get', '{"id":"1234567890123456789","n":1e30}']);
  const { agent } = await setUp(t, [turn, { text: 'Ok' }], { tools: [get] });
  t.match(results(await agent.run('Go')), [/^Error: id is too large/, /^The call ran, but.*Response/]);
  t.same(seen, [{ id: '1234567890123456789', n: 1e30 }]);
  t.throws(() => defineTool({ name: 'x', async *run() {} }), /not yield/);
});

t.test('a hook that forgets to return ends the run, and does not invite a repeat', async (t) => {
  const [pay, paid] = spy('pay');
  const log = { name: 'log', wrapTool: (call, next) => next(call).then(() => {}) };
  const { agent } = await setUp(t, [call('pay')], { tools: [pay], plugins: [log] });
  t.match(await failure(agent.run('Go')), { code: 'plugin', message: /wrapTool of plugin "log".*must return/ });
  t.equal(paid.length, 1);
});
