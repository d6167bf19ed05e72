import { createAgent, memoryJournal, openai } from 'deeploop';
import t from 'tap';
import { add, call, failure, results, scripted, setUp } from '../support.ts';
import { ask, stream } from './support.ts';

const reload = (journal) => memoryJournal(JSON.parse(JSON.stringify(journal)));
const toolCall = { id: 'functions.add:0', type: 'function', function: { name: 'add', arguments: '{"a":1,"b":2}' } };
const signature = { google: { thought_signature: 'SIGNED' } };
const history = (extra) => [
  { role: 'user', content: 'Go' },
  { role: 'assistant', content: null, tool_calls: [toolCall], ...extra },
  { role: 'tool', tool_call_id: toolCall.id, content: '3' },
  { role: 'user', content: 'More' },
];

for (const api of ['chat', 'responses']) {
  for (const isStream of [true, false]) {
    t.test(`a job on ${api}, ${isStream ? 'streamed' : 'plain'}`, async (t) => {
      const replies = [call('add', { a: 1, b: 2 }, { text: '加一下 😀', reasoning: 'Hm' }), { text: 'It is 3.' }];
      const model = { api, stream: isStream };
      const { agent, requests } = await setUp(t, replies, { tools: [add] }, { model, bytewise: true, chunkSize: 200 });
      const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,AA==' } };
      const result = await agent.run([{ role: 'user', content: [{ type: 'text', text: 'Go' }, picture] }]);
      t.match(result, {
        answer: 'It is 3.',
        messages: [{}, { content: '加一下 😀', tool_calls: [{ type: 'function' }] }, { content: '3' }],
      });
      t.equal(requests[0].stream, isStream);
      t.equal('stream_options' in requests[0], api === 'chat' && isStream);
    });
  }
}

t.test('reasoning goes back unchanged to its endpoint, after a reload, and to no other', async (t) => {
  const thinking = (text) => [{ type: 'thinking', thinking: [{ type: 'text', text }] }];
  const details = [
    { type: 'reasoning.encrypted', data: 'SEALED' },
    { type: 'reasoning.encrypted', data: 'TWICE' },
  ];
  const chunks = stream([
    { reasoning_content: 'THOU', thinking_blocks: [{ type: 'thinking', thinking: 'BLO' }], content: thinking('PART') },
    {
      reasoning_content: 'GHT',
      thinking_blocks: [{ type: 'thinking', thinking: 'CK', signature: 'SIG' }],
      reasoning_details: details,
    },
    { content: 'Adding.', unknown_field: 1, tool_calls: [{ index: 0, ...toolCall }] },
    { tool_calls: [{ index: 0, extra_content: signature }] },
  ]);
  const maker = await scripted(t, [{ chunks }, { text: 'Ok' }], { offSchema: true });
  const other = await scripted(t, () => ({ text: 'Ok' }));
  const agent = (model) => createAgent({ model, tools: [add], maxSteps: 1 });
  const { journal } = (await failure(agent(maker.model).run('Go'))).partial;

  await agent(openai({ model: 'scripted', baseURL: maker.server.url })).resume({ journal: reload(journal) });
  t.strictSame(maker.requests[1].messages[2], {
    role: 'assistant',
    content: [...thinking('PART'), { type: 'text', text: 'Adding.' }],
    reasoning_content: 'THOUGHT',
    reasoning_details: details,
    thinking_blocks: [{ type: 'thinking', thinking: 'BLOCK', signature: 'SIG' }],
    tool_calls: [{ ...toolCall, extra_content: signature }],
  });
  await agent(other.model).resume({ journal: reload(journal) });
  t.strictSame(other.requests[0].messages[2], { role: 'assistant', content: 'Adding.', tool_calls: [toolCall] });
});

t.test('Responses is stateless, and replays encrypted reasoning to its own model only', async (t) => {
  const output = [
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SEALED' },
    {
      type: 'message',
      id: 'msg_1',
      role: 'assistant',
      status: 'completed',
      phase: 'commentary',
      content: [{ type: 'output_text', text: 'Adding.', annotations: [], logprobs: [] }],
    },
    { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'add', arguments: '{"a":1,"b":2}' },
  ];
  const { model, server, requests } = await scripted(
    t,
    [{ body: { status: 'completed', output } }, { text: 'Ok' }, { text: 'Ok' }],
    { model: { api: 'responses' } },
  );
  const agent = (model) => createAgent({ model, tools: [add], maxSteps: 1 });
  const { journal } = (await failure(agent(model).run('Go'))).partial;
  await agent(model).resume({ journal: reload(journal) });
  t.has(requests[1], {
    store: false,
    include: ['reasoning.encrypted_content'],
    tools: [{ name: 'add', strict: false }],
  });
  t.strictSame(requests[1].input.slice(2), [
    ...output,
    { type: 'function_call_output', call_id: 'call_1', output: '3' },
  ]);
  await agent(openai({ model: 'another', baseURL: server.url, api: 'responses' })).resume({ journal: reload(journal) });
  t.notMatch(JSON.stringify(requests[2]), /SEALED|fc_1/);
});

t.test('an error that asks for Responses switches to it, unless the API was chosen', async (t) => {
  const error = {
    param: 'reasoning_effort',
    message:
      "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.",
  };
  const body = { reasoning_effort: 'high', max_tokens: 500, response_format: { type: 'json_object' } };
  const replies = [{ status: 400, error }, call('add', { a: 1, b: 2 }), { text: '3' }, { status: 400, error }];
  const { agent, server, requests } = await setUp(t, replies, { tools: [add] }, { model: { body } });
  t.same(results(await agent.run('Go')), ['3']);
  t.same(
    server.exchanges.map(({ path }) => path),
    ['/v1/chat/completions', '/v1/responses', '/v1/responses'],
  );
  t.has(requests[2], {
    reasoning: { effort: 'high' },
    max_output_tokens: 500,
    text: { format: { type: 'json_object' } },
  });
  t.match(
    (await ask(openai({ model: 'm', baseURL: server.url, api: 'chat', body }))).error.message,
    /Set api: 'responses'/,
  );
});

const parameters = {
  type: 'object',
  additionalProperties: false,
  properties: { a: { type: 'string', pattern: 'x' }, b: { const: 1 } },
};
const has = (pattern) => (request) => pattern.test(JSON.stringify(request));
const lacks = (pattern) => (request) => !has(pattern)(request);

for (const [refuses, status, error, extra] of [
  [has(/stream_options/), 422, 'extra_forbidden at body.stream_options'],
  [has(/"stream":true/), 400, 'Your organization must be verified to stream this model.'],
  [has(/temperature/), 400, "Unsupported value: 'temperature' does not support 0.2 with this model."],
  [has(/GIVEN/), 400, "'messages.1': property 'reasoning_content' is unsupported", { reasoning_content: 'GIVEN' }],
  [
    has(/GIVEN/),
    500,
    'Cannot pass both content and thinking in an assistant message with tool calls',
    { reasoning: 'GIVEN' },
  ],
  [
    lacks(/"reasoning_content":""/),
    400,
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
  ],
  [
    lacks(/"reasoning_content":"[^"]/),
    400,
    'thinking is enabled but reasoning_content is missing in assistant tool call message at index 1',
  ],
  [
    lacks(/skip_thought_signature_validator/),
    400,
    'Function call is missing a thought_signature in functionCall parts.',
  ],
  [lacks(/"id":"[a-z0-9]{9}"/), 400, 'Tool call id was functions.add:0 but must be a-z, A-Z, 0-9, with a length of 9.'],
  [lacks(/"assistant","content":"OK\."\},\{"role":"user"/), 400, "Unexpected role 'user' after role 'tool'"],
  [has(/"content":null/), 400, 'invalid message content type: <nil>'],
  [has(/pattern|const|additionalProperties/), 400, 'Failed to initialize samplers: failed to parse grammar'],
]) {
  t.test(`"${error.slice(0, 60)}" is answered, and remembered`, async (t) => {
    const replies = (request) => (refuses(request) ? { status, error } : { text: 'Ok' });
    const { model, requests } = await scripted(t, replies, {
      model: { body: { temperature: 0.2, seed: 1 }, maxRetries: 0 },
    });
    const request = { messages: history(extra), tools: [{ name: 'add', description: '', parameters }] };
    const first = await Promise.all([ask(model, request), ask(model, request)]);
    t.match(first, [{ text: 'Ok', retries: [{ delay: 0 }] }, { text: 'Ok' }]);
    t.strictSame((await ask(model, request)).retries, []);
    t.equal(requests.at(-1).seed, 1);
  });
}

t.test('only the remedy that helped is kept, and dropping a setting draws a warning', async (t) => {
  const refusal = (request) => ({
    status: 422,
    body: { detail: [{ msg: 'Extra inputs are not permitted (unlike seed)', loc: ['body', 'top_k'], input: request }] },
  });
  const body = { temperature: 0, seed: 1, top_k: 5, max_tokens: 99 };
  const replies = (request) => (request.top_k ? refusal(request) : { text: 'Ok' });
  const { agent, requests, events, onEvent } = await setUp(t, replies, {}, { model: { body } });
  await agent.run('Go', { onEvent });
  t.match(requests.at(-1), { ...body, top_k: undefined, stream_options: {} });
  t.match(
    events.find(({ type }) => type === 'warning'),
    { message: /refused top_k,/ },
  );
});

t.test("one conversation's refused reasoning costs another nothing, and store stays off", async (t) => {
  const error = "Item with id 'rs_old' not found. Items are not persisted when `store` is set to false.";
  const replies = (request) => (has(/rs_old/)(request) ? { status: 404, error } : { text: 'Ok' });
  const { model, requests } = await scripted(t, replies, { model: { api: 'responses' } });
  const reasoned = (id) =>
    history({ response_items: [{ type: 'reasoning', id, summary: [] }, { type: 'function_call' }] });
  for (const id of ['rs_old', 'rs_new']) t.equal((await ask(model, { messages: reasoned(id) })).text, 'Ok');
  t.same(
    requests.map((request) => [request.store, has(/rs_/)(request)]),
    [
      [false, true],
      [false, false],
      [false, true],
    ],
  );
});

t.test('a change that did not help is not remembered', async (t) => {
  const refusal = { status: 400, error: 'Unknown field near temperature' };
  const { model, requests } = await scripted(t, [refusal, refusal, { text: 'Ok' }], {
    model: { body: { temperature: 0 } },
  });
  t.match((await ask(model)).error, { kind: 'bad_request' });
  await ask(model);
  t.same(
    requests.map(({ temperature }) => temperature),
    [0, undefined, 0],
  );
});

t.test('references are inlined unless they recur, and tool options go only with tools', async (t) => {
  const { model, requests } = await scripted(t, () => ({ text: 'Ok' }), {
    model: { body: { parallel_tool_calls: false } },
  });
  const refer = (target) => ({
    type: 'object',
    properties: { a: { $ref: '#/$defs/a', description: 'A' } },
    $defs: { a: target },
  });
  const tree = refer({ type: 'array', items: { $ref: '#/$defs/a' } });
  await ask(model, {
    tools: [refer({ type: 'string' }), tree, {}].map((parameters, n) => ({
      name: `t${n}`,
      description: '',
      parameters,
    })),
  });
  t.strictSame(
    requests[0].tools.map((tool) => tool.function.parameters),
    [
      { type: 'object', properties: { a: { type: 'string', description: 'A' } } },
      tree,
      { type: 'object', properties: {} },
    ],
  );
  await ask(model);
  t.same(
    requests.map((request) => request.parallel_tool_calls),
    [false, undefined],
  );
});

t.test('kept bytes are right when a history forks, shrinks, grows large or is sent twice at once', async (t) => {
  const { model, requests } = await scripted(t, () => ({ text: 'Ok' }));
  const [a, b, c, d] = ['A', '文'.repeat(5000), 'C', '😀'.repeat(9000)].map((content) => ({ role: 'user', content }));
  const histories = [[a], [a, b, c], [a, c], [a], [a, d, b]];
  const tools = [];
  for (const messages of histories) await ask(model, { messages, tools });
  t.strictSame(
    requests.map(({ messages }) => messages),
    histories,
  );
  await Promise.all(
    [
      [a, c],
      [a, b],
    ].map((messages) => ask(model, { messages, tools })),
  );
  t.same(
    requests
      .slice(-2)
      .map(({ messages }) => messages[1].content)
      .sort(),
    [c.content, b.content],
  );
});

t.test('a parameter that protects is never dropped', async (t) => {
  for (const body of [{ provider: { zdr: true } }, { store: false }, { reasoning_effort: 'high' }]) {
    const refusal = { status: 400, error: `Unsupported parameter: '${Object.keys(body)}'.` };
    const { model } = await scripted(t, [refusal], { model: { body } });
    t.match((await ask(model)).error, { kind: 'bad_request' });
  }
});
