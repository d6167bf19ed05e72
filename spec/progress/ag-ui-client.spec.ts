// The official client checks each event against its schemas and the order of events against the protocol.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { memoryJournal } from 'deeploop';
import { approval } from 'deeploop/plugins';
import { agUiResponse } from 'deeploop/progress';
import t from 'tap';
import { call, calls, delegate, list, never, ofType, plan, setUp, spy } from '../support.ts';
import { load, needsPackages } from './support.ts';

/** Serves one thread. `connect` gives a client that knows nothing yet. Any warning from a client fails the test. */
async function thread(t, agent, options = () => ({})) {
  const journal = memoryJournal();
  const server = createServer(async (request, response) => {
    const stream = agUiResponse(agent, await json(request), { journal, ...options() });
    response.writeHead(stream.status, Object.fromEntries(stream.headers));
    await pipeline(stream.body, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const warnings = t.capture(console, 'warn');
  t.teardown(() => server.close());

  return function connect() {
    const client = new (load('@ag-ui/client').HttpAgent)({ url: `http://127.0.0.1:${server.address().port}` });
    async function run(text, resume) {
      const events = [];
      if (text) client.addMessage({ id: crypto.randomUUID(), role: 'user', content: text });
      const { result } = await client.runAgent({ resume }, { onEvent: ({ event }) => void events.push(event) });
      t.same(warnings.args(), [], 'the client has no complaint');
      return { result, events, last: events.at(-1) };
    }
    return { client, run };
  };
}

const said = ({ messages }, role = 'assistant') =>
  messages.filter((message) => message.role === role && message.content).map(({ content }) => content);
const byId = ({ messages }) =>
  Object.fromEntries(messages.map(({ id, content = '', ...rest }) => [id, { content, ...rest }]));
const resolve = ({ id }, payload) => ({ interruptId: id, status: 'resolved', payload });

t.test('a plan, nested sub-agents and the answer, live and after a reload', needsPackages, async (t) => {
  const [look] = spy('look', () => Promise.reject(new Error('没有')));
  const inner = { name: 'inner', description: 'Looks.', tools: [look] };
  const { agent } = await setUp(
    t,
    {
      Start: [
        plan('> 查找'),
        calls(delegate('outer', 'Middle')),
        plan('x 查找'),
        { text: 'Found.' },
        { text: 'Again.' },
      ],
      Middle: [plan('x Ask'), calls(delegate('inner', 'Bottom')), { text: 'From outer.' }],
      Bottom: [call('look'), { text: 'From inner.' }],
    },
    { subagents: [{ name: 'outer', description: 'Asks.', subagents: [inner] }] },
  );
  const connect = await thread(t, agent);
  const { client, run } = connect();
  client.setState({ theme: 'dark' });
  t.equal((await run()).result, undefined, 'an empty thread is no error');
  const { result, events } = await run('Start');

  const [outer, nested] = ofType(events, 'SUBAGENT_STARTED');
  t.equal(result, 'Found.');
  t.equal(nested.parentSubagentRunId, outer.subagentRunId);
  t.has(client.state, { theme: 'dark', todos: list('x 查找') });
  t.has(client.state.subagents[outer.subagentRunId], { name: 'outer', status: 'done', todos: list('x Ask') });
  t.has(
    client.messages.find(({ metadata }) => metadata?.isError),
    { content: 'Error: 没有', subagentRunId: nested.subagentRunId },
  );

  t.equal((await run('Once more')).result, 'Again.');
  t.same(said(client, 'user'), ['Start', 'Once more']);
  t.same(said(client), ['From inner.', 'From outer.', 'Found.', 'Again.'], "children's text stays");

  const reloaded = connect();
  t.equal((await reloaded.run()).result, 'Again.');
  t.same(byId(reloaded.client), byId(client));
  t.same({ theme: 'dark', ...reloaded.client.state }, client.state);
});

t.test('approvals in parallel children: approve, edit, reject and cancel', needsPackages, async (t) => {
  const [send, sent] = spy('send');
  const names = ['One', 'Two', 'Three', 'Four'];
  const echo = (request) => ({ text: request.messages.at(-1).content });
  const { agent } = await setUp(
    t,
    {
      Start: [calls(...names.map((name) => delegate('general-purpose', name))), { text: 'Settled.' }],
      ...Object.fromEntries(names.map((to) => [to, [call('send', { to }), echo]])),
    },
    { tools: [send], plugins: [approval({ tools: ['send'] })] },
  );
  const connect = await thread(t, agent);
  const first = connect();
  const { events } = await first.run('Start');
  t.same(
    ofType(events, 'SUBAGENT_FINISHED').map(({ outcome }) => outcome.type),
    Array(4).fill('suspended'),
  );

  const { client, run } = connect();
  await run();
  t.same(client.pendingInterrupts, first.client.pendingInterrupts, 'a reload finds the same interrupts');
  const [one, two, three, four] = client.pendingInterrupts;
  t.equal(client.state.subagents[one.subagentRunId].status, 'paused');
  t.same(sent, []);

  const resume = [
    resolve(one, { approved: true }),
    resolve(two, { approved: true, editedArgs: { to: 'Five' } }),
    resolve(three, { approved: false, message: 'Not today.' }),
    { interruptId: four.id, status: 'cancelled' },
  ];
  t.equal((await run('', resume)).result, 'Settled.');
  t.match(said(client).join(), /Not today/);
  t.equal((await run('', resume)).result, 'Settled.', 'a resume can be sent twice');
  t.same(sent, [{ to: 'One' }, { to: 'Five' }]);
});

t.test('a retry takes back its partial text and reasoning', needsPackages, async (t) => {
  const { agent } = await setUp(t, [
    { reasoning: 'Hmm.', text: 'A false start', error: 'Overloaded', chunkSize: 4 },
    { reasoning: 'Aha.', text: 'The answer.', usage: { inputTokens: 7, outputTokens: 3 } },
  ]);
  const { client, run } = (await thread(t, agent))();
  const { events, last } = await run('Go');
  t.match(ofType(events, 'TEXT_MESSAGE_CONTENT')[0], { delta: 'A fa' });
  t.same([said(client), said(client, 'reasoning')], [['The answer.'], ['Aha.']]);
  t.has(last.usage, [{ inputTokens: 7, outputTokens: 3 }]);
});

t.test('a model that does not stream', needsPackages, async (t) => {
  const { agent } = await setUp(t, [{ text: '<think>Hmm.</think>Whole.' }], {}, { model: { stream: false } });
  const { client, run } = (await thread(t, agent))();
  await run('Go');
  t.same(said(client), ['Whole.']);
});

t.test('a failed child and a failed run', needsPackages, async (t) => {
  const refusal = { status: 400, error: 'No such model' };
  const { agent } = await setUp(t, [calls(delegate('general-purpose', 'Try')), refusal, refusal]);
  const { events, last } = await (await thread(t, agent))().run('Go');
  t.match(ofType(events, 'SUBAGENT_ERROR'), [{ code: 'model' }]);
  t.match(last, { type: 'RUN_ERROR', code: 'model', message: /No such model/ });
});

t.test('an abort or a deadline cancels the run, and the next request continues it', needsPackages, async (t) => {
  const stop = new AbortController();
  const deaf = {
    wrapModel: (request, next, { path }) =>
      path.length > 1 && !stop.signal.aborted ? (stop.abort() ?? never()) : next(request),
  };
  const replies = [calls(delegate('general-purpose', 'Try')), { text: 'Tried.' }, { text: 'Over.' }];
  const { agent } = await setUp(t, replies, { plugins: [deaf] });
  const options = [{ signal: stop.signal }, { stopAt: 1 }, {}];
  const { run } = (await thread(t, agent, () => options.shift()))();
  t.equal((await run('Go')).last.outcome.type, 'cancelled');
  t.equal((await run()).last.outcome.type, 'cancelled');
  t.equal((await run()).result, 'Over.');
});

t.test('a silent run sends comments, which the client passes over', needsPackages, async (t) => {
  const { agent } = await setUp(t, [{ text: 'Late.' }]);
  const timers = t.capture(globalThis, 'setInterval', setInterval);
  const onEvent = () => {
    const [tick, , ...args] = timers.calls.find(({ args }) => args[1] === 15_000).args;
    tick(...args);
  };
  const body = { threadId: 't', runId: 'r', messages: [{ id: 'u', role: 'user', content: 'Go' }] };
  const text = await agUiResponse(agent, body, { journal: memoryJournal(), onEvent }).text();
  t.match(text, '\n\n:\n\n');
  const fetch = async () => new Response(text, { headers: { 'content-type': 'text/event-stream' } });
  const client = new (load('@ag-ui/client').HttpAgent)({ url: 'http://127.0.0.1/', fetch });
  t.equal((await client.runAgent()).result, 'Late.');
});
