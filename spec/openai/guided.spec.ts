import { approval } from 'deeploop/plugins';
import * as fc from 'fast-check';
import t from 'tap';
import { z } from 'zod';
import { fits, offered, pick, say, setUpGuided, yes } from '../guided.ts';
import { add, call, failure, ofType, results, scripted, setUp, spy, toolNames } from '../support.ts';

const sum = pick('add', { a: 1, b: 2 });
const asText = { text: '<tool_call>\n{"name": "add", "arguments": {"a": 9, "b": 9}}\n</tool_call>' };
const hello = { system: '', messages: [{ role: 'user', content: 'Hi' }], tools: [], guide: {} };
const streamed = (events) =>
  ofType(events, 'text')
    .map(({ text }) => text)
    .join('');

t.test('a call and an answer look like any other, and the wire has only three plain roles', async (t) => {
  const usage = { inputTokens: 10, outputTokens: 1 };
  const replies = [pick('add', { a: 1, b: 2 }, { usage }), say('It is 3.', { usage }), say('yes', { usage })];
  const { agent, requests, events, onEvent } = await setUpGuided(t, replies, { tools: [add] });
  const result = await agent.run('Go', { onEvent });
  t.match(result, { answer: 'It is 3.', usage: { inputTokens: 30, modelCalls: 3 } });
  t.match(result.messages, [
    { role: 'user' },
    { tool_calls: [{ function: { name: 'add' } }] },
    { content: '3' },
    { content: 'It is 3.' },
  ]);
  t.equal(streamed(events), 'It is 3.');
  t.same(requests.flatMap(toolNames), []);
  t.match(requests[1].messages, [
    { role: 'system', content: '- add(a: number, b: number): Add two numbers.' },
    { role: 'user', content: 'Go' },
    { role: 'assistant', content: '{"name": "add", "arguments": {"a":1,"b":2}}' },
    { role: 'user', content: /^Result of add:\n3\n/ },
  ]);
  t.notOk(fits(requests[0], 'add', { a: 1 }));
});

t.test('any answer streams whole, however it is escaped and cut up', async (t) => {
  let reply = {};
  const { model } = await scripted(t, () => reply, { model: { guided: true } });
  const texts = fc.string({ unit: fc.constantFrom('a', '"', '\\', '\n', 'u', '}', '中', '😀'), minLength: 1 });
  const property = fc.property(
    texts,
    fc.boolean(),
    fc.integer({ min: 1, max: 9 }),
    async (answer, ascii, chunkSize) => {
      const json = JSON.stringify({ name: 'final_answer', arguments: { answer } }, null, 1);
      const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
      reply = { text: ascii ? json.replace(/[^\n -~]/g, escaped) : json, chunkSize };
      const events = [];
      const { message } = await model(hello, {
        signal: new AbortController().signal,
        emit: (event) => events.push(event),
      });
      return (
        message.content === answer && streamed(events) === answer && events.every(({ text }) => text.isWellFormed())
      );
    },
  );
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 60 }));
});

t.test('a call waits for its approval, and goes on from the journal', async (t) => {
  const options = { tools: [add], plugins: [approval({ tools: ['add'] })] };
  const { agent } = await setUpGuided(t, [sum, say('3'), yes], options);
  const { asks, journal } = await agent.run('Go');
  t.match(asks, [{ tool: 'add', args: { a: 1, b: 2 } }]);
  t.equal((await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } })).answer, '3');
});

t.test('a typed result is held to its schema by the server', async (t) => {
  const { agent, requests } = await setUpGuided(t, [say({ total: 3 })], { output: z.object({ total: z.number() }) });
  t.same((await agent.run('Go')).output, { total: 3 });
  t.notOk(fits(requests[0], 'final_answer', { answer: '3' }));
});

t.test('the format has only keywords that grammars know, and the prompt has the rest', async (t) => {
  const parameters = z.object({ id: z.string().regex(/\d/).max(5000), tags: z.array(z.enum(['a'])).optional() });
  const { model, requests } = await scripted(t, [pick('final_answer', { id: 'x' })], { model: { guided: true } });
  const tools = [{ name: 'final_answer', description: '', parameters: z.toJSONSchema(parameters) }];
  const { message } = await model({ ...hello, tools }, { signal: new AbortController().signal });
  t.match(message.tool_calls, [{ function: { name: 'final_answer', arguments: '{"id":"x"}' } }]);
  t.same(offered(requests[0]), ['final_answer', 'final_answer_']);
  t.notMatch(JSON.stringify(requests[0].response_format), /pattern|maxLength/);
  t.match(requests[0].messages[0].content, /id: string \(maxLength 5000; pattern .*tags\?: \["a", …\]/);
});

t.test('a cut-off reply is never run or returned', async (t) => {
  const cut = (text) => ({ text, finish: 'length' });
  const { agent } = await setUpGuided(t, [cut('{"name": "final_answer", "arguments": {"answer": "It is')], {
    tools: [add],
  });
  t.equal((await failure(agent.run('Go'))).code, 'truncated');
});

for (const [name, reply, message] of [
  [
    'refuses the format',
    { status: 400, error: { message: 'response_format is not supported' } },
    /not supported.*enforces response_format/,
  ],
  ['ignores the format', { text: 'Sure! It is 3.' }, /ignored the format/],
  ['lets a closed tool through', { text: '{"name": "give_up", "arguments": {"reason": ""}}' }, /ignored the format/],
]) {
  t.test(`a server that ${name} gets a clear error`, async (t) => {
    const { agent } = await setUpGuided(t, () => reply, { tools: [add] });
    t.match(await failure(agent.run('Go')), { code: 'model', message });
  });
}

t.test('by default a call as text is asked for again in guided form, and the model stays guided', async (t) => {
  const { agent, requests, model } = await setUp(t, [asText, sum, say('3'), yes, sum, say('3'), yes], {
    tools: [add],
    todos: false,
  });
  t.same(results(await agent.run('Go')), ['3'], 'the text never ran');
  t.notOk(requests[0].response_format);
  t.notOk(offered(requests[1]).includes('final_answer'));
  t.ok(model.guided);
  t.same(results(await agent.run('Again')), ['3']);
});

for (const [name, replies, modelOptions] of [
  ['a native call in reply is taken', [call('add', { a: 1, b: 2 })], {}],
  [
    'a refusal of the format is not fatal',
    [{ status: 400, error: { message: 'Bad json_schema' } }, call('add', { a: 1, b: 2 })],
    {},
  ],
  [
    'guided: false never sends the format',
    [(request) => !request.response_format && call('add', { a: 1, b: 2 })],
    { guided: false },
  ],
]) {
  t.test(`after a call as text, ${name}`, async (t) => {
    const { agent, requests, model } = await setUp(
      t,
      [asText, ...replies, { text: '3' }],
      { tools: [add] },
      { model: modelOptions },
    );
    t.same(results(await agent.run('Go')), ['3']);
    t.ok(toolNames(requests.at(-1)).includes('add'));
    t.notOk(model.guided);
  });
}

t.test('a long guided run is compacted, with a summary in plain text', async (t) => {
  const [read] = spy('read', () => 'word '.repeat(300), { parameters: add.parameters });
  let reads = 0;
  const replies = (request) => {
    if (!request.response_format) return { text: 'I have read some.' };
    if (!offered(request).includes('read')) return yes(request);
    return (reads < 8 ? pick('read', { a: ++reads, b: 0 }) : say('Read.'))(request);
  };
  const model = { guided: true, contextWindow: 2500 };
  const { agent, requests, events, onEvent } = await setUpGuided(t, replies, { tools: [read] }, { model });
  t.equal((await agent.run('Go', { onEvent })).answer, 'Read.');
  t.match(requests.at(-1).messages[1].content, /Go.*I have read some/s);
  t.same(ofType(events, 'warning'), []);
});
