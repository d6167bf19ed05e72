import { memoryJournal } from 'deeploop';
import t from 'tap';
import { call, calls, failure, list, ofType, plan, setUp, spy } from '../support.ts';

const REQUEST = 'Audit the «ledger», exactly as I say.';
const isSummary = (request) => !request.tools;
const count = (request, text) => JSON.stringify(request.messages).split(JSON.stringify(text).slice(1, -1)).length - 1;

/** A plan, rounds of two calls with an update in the middle, and an answer. Its summaries leave the plan out. */
function job(rounds, usageOf = () => undefined) {
  const steps = Array.from({ length: rounds }, (_, n) => calls(['read', { n }], ['read', { n, again: true }]));
  steps.splice(rounds / 2, 0, plan('x One', '> Two'));
  steps.unshift(plan('> One', 'Two'));
  steps.push(plan('x One', 'x Two'), { text: 'Audited.' });
  return (request) => ({ ...(isSummary(request) ? { text: 'SUMMARY' } : steps.shift()), usage: usageOf(request) });
}

for (const [how, model] of [
  ['ahead of time', { contextWindow: 4000 }],
  ['on overflow', {}],
  ['on overflow, when the stated window is wrong', { contextWindow: 100_000 }],
  ['on the Responses API', { api: 'responses' }],
]) {
  t.test(`a long run is compacted ${how}`, async (t) => {
    const [read] = spy('read', ({ n }) => `${n} ${'entry '.repeat(150)}`);
    const { agent, server, events, onEvent } = await setUp(
      t,
      job(30),
      { tools: [read] },
      { contextWindow: 4000, model },
    );
    const result = await agent.run(REQUEST, { onEvent });
    t.equal(result.answer, 'Audited.');
    t.equal(result.messages.filter(({ role }) => role === 'tool').length, 63, 'the history is whole');
    t.same(
      ofType(events, 'text').map(({ text }) => text),
      ['Audited.'],
      'no summary is streamed',
    );

    const served = server.exchanges.filter(({ reply }) => !reply.status);
    t.equal(served.length === server.exchanges.length, model.contextWindow === 4000, 'a known window is never passed');
    t.equal(result.usage.modelCalls, served.length, 'summaries count');
    const cuts = ofType(events, 'compacted').length;
    t.ok(cuts >= 4 && cuts <= 12, `${cuts} cuts`);
    if (model.api) return;

    const turns = served.filter(({ request }) => !isSummary(request));
    t.ok(turns.every(({ request }) => request.messages[1].content === REQUEST));
    const current = (i) =>
      JSON.stringify(i < 17 ? list('> One', 'Two') : i < 33 ? list('x One', '> Two') : list('x One', 'x Two'));
    const shown = turns.map(
      ({ request }, i) => count(request, ` to ${current(i)}`) + count(request, `point: ${current(i)}`),
    );
    t.same(shown.slice(1), Array(33).fill(1), 'the current plan is in every request, once');
    const breaks = turns.filter(({ raw }, i) => i > 0 && !raw.startsWith(turns[i - 1].raw.slice(0, -2)));
    t.equal(breaks.length, cuts, 'between cuts, each request extends the last');
  });
}

for (const [script, text, perCharacter] of [
  ['Chinese', '账目已经核对完毕。', 1],
  ['text that the estimate undercounts', 'a1b2c3d4e', 1],
]) {
  t.test(`reported usage keeps ${script} inside the window`, async (t) => {
    const tokens = ({ messages }) => JSON.stringify(messages).length * perCharacter;
    const [read] = spy('read', ({ n }) => n + text.repeat(30));
    const replies = job(30, (request) => ({ inputTokens: tokens(request) }));
    const { agent, requests } = await setUp(t, replies, { tools: [read] }, { model: { contextWindow: 8000 } });
    await agent.run(REQUEST);
    const largest = Math.max(...requests.map(tokens));
    t.ok(largest <= 8000 && largest > 5000, `at most ${largest} tokens`);
  });
}

t.test('a history many times the window is brought down, summary request and all', async (t) => {
  const history = Array.from({ length: 400 }, (_, n) => ({
    role: n % 2 ? 'assistant' : 'user',
    content: `${n} ${'word '.repeat(100)}`,
  }));
  const replies = (request) => ({ text: isSummary(request) ? 'SUMMARY' : 'Ok' });
  const { agent, requests } = await setUp(t, replies, {}, { contextWindow: 3000 });
  t.equal((await agent.run([...history, { role: 'user', content: REQUEST }])).answer, 'Ok');
  t.equal(requests.at(-1).messages.at(-1).content, REQUEST);
});

for (const model of [{ contextWindow: 8000 }, {}]) {
  t.test(`unread results that do not fit can still be read whole, given ${JSON.stringify(model)}`, async (t) => {
    const [read] = spy('read', ({ n }) => `${'entry '.repeat(600)}MIDDLE ${n} ${'entry '.repeat(600)}`);
    const replies = ({ messages, tools }) => {
      if (!tools) return { text: 'SUMMARY' };
      if (messages.length === 2) return calls(...[1, 2, 3, 4, 5].map((n) => ['read', { n }]));
      const ids = [...JSON.stringify(messages.slice(-5)).matchAll(/with id (\w+)/g)].map(([, id]) => id);
      return ids.length ? calls(...ids.map((id) => ['expand_result', { id, search: 'middle' }])) : { text: 'Ok' };
    };
    const { agent, requests } = await setUp(t, replies, { tools: [read] }, { contextWindow: 8000, model });
    await agent.run(REQUEST);
    t.same(
      [1, 2, 3, 4, 5].map((n) => count(requests.at(-1), `MIDDLE ${n}`)),
      [1, 1, 1, 1, 1],
    );
  });
}

t.test('a request that cannot fit fails at once, and says so', async (t) => {
  const { agent, requests } = await setUp(t, [], {}, { contextWindow: 1000 });
  t.match(await failure(agent.run('word '.repeat(2000))), {
    code: 'model',
    message: /maximum context length.*Shorten/,
  });
  t.equal(requests.length, 1);
});

t.test('the cut survives a reload, and steering stays word for word', async (t) => {
  const [read] = spy('read', ({ n }) => `${n} ${'entry '.repeat(150)}`);
  const { agent, requests } = await setUp(
    t,
    job(20),
    { tools: [read], maxSteps: 12 },
    { model: { contextWindow: 4000 } },
  );
  const run = agent.stream(REQUEST);
  run.send('Use euros.');
  const { partial } = await failure(run.result);
  const before = requests.length;
  await agent.resume({ journal: memoryJournal(JSON.parse(JSON.stringify(partial.journal))) });
  t.equal(count(requests[before], 'SUMMARY'), 1);
  t.same(
    requests
      .at(-1)
      .messages.slice(1, 3)
      .map(({ content }) => content),
    [REQUEST, 'Use euros.'],
  );
});

t.test('a server that silently drops old messages draws a warning', async (t) => {
  const [read] = spy('read', () => 'entry '.repeat(1000));
  const replies = [...[1, 2, 3, 4].map((n) => call('read', { n })), { text: 'Ok' }].map((reply) => ({
    ...reply,
    usage: { inputTokens: 2048 },
  }));
  const { agent, events, onEvent } = await setUp(t, replies, { tools: [read] });
  await agent.run('Go', { onEvent });
  t.match(ofType(events, 'warning')[0].message, /2048 tokens.*contextWindow/);
});
