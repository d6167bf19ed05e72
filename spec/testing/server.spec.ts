import { mockServer, withMock } from 'deeploop/testing';
import t from 'tap';
import { calling, chat, deltasOf, post, result, said, stream, textOf, user } from './client.ts';

t.test('a list is served in order, and the requests are kept', (t) =>
  withMock({ replies: [{ text: 'one' }, (request) => ({ text: request.model })] }, async (server) => {
    t.match(server.url, /^http:\/\/127\.0\.0\.1:\d+\/v1$/);
    t.equal(await textOf(server, user('a')), 'one');
    const second = await post(server, { messages: [user('b')] }, { headers: { 'x-mine': '1' } });
    t.equal(second.json().choices[0].message.content, 'm');
    t.same(server.requests, [
      { model: 'm', messages: [user('a')] },
      { model: 'm', messages: [user('b')] },
    ]);
    t.match(server.exchanges[1], {
      path: '/v1/chat/completions',
      headers: { 'x-mine': '1' },
      raw: /"b"/,
      reply: { text: 'm' },
    });
    t.same((await post(server, '', { method: 'GET', path: '/requests' })).json(), server.requests);
  }),
);

t.test('a function sees the prompt and step in both APIs', (t) =>
  withMock({ replies: async (_, { prompt, step }) => ({ text: `${prompt} ${step}` }) }, async (server) => {
    t.equal(await textOf(server, user([{ type: 'text', text: 'Go' }]), said('?'), user('on')), 'Go 1');
    const input = [
      user('Go'),
      { type: 'reasoning', summary: [] },
      said('Both.'),
      ...['a', 'b'].map((call_id) => ({ type: 'function_call', call_id, name: 'f', arguments: '{}' })),
      ...['a', 'b'].map((call_id) => ({ type: 'function_call_output', call_id, output: 'ok' })),
    ];
    t.equal((await post(server, { input }, { path: '/responses' })).json().output[0].content[0].text, 'Go 1');
  }),
);

t.test('a parent and two children get their own scripts in any order, and one request more fails', async (t) => {
  const server = await mockServer({
    replies: {
      Compare: [{ calls: [{ name: 'task' }] }, { text: 'done' }],
      Oslo: [{ text: 'cold' }],
      Lima: [{ text: 'warm' }],
    },
  });
  t.teardown(server.close);
  const parent = user('Compare Oslo and Lima');
  for (const cities of [
    ['Oslo', 'Lima'],
    ['Lima', 'Oslo'],
  ]) {
    const { message } = (await chat(server, parent)).json().choices[0];
    for (const city of cities)
      t.equal(await textOf(server, user(`Look at ${city}`)), city === 'Oslo' ? 'cold' : 'warm');
    t.equal(await textOf(server, parent, message, result(message.tool_calls[0].id)), 'done');
  }
  server.verify();

  const extra = await chat(server, user('Oslo'), said('cold'), user('Sure?'));
  t.match(extra, { status: 400, headers: { 'x-should-retry': 'false' } });
  t.throws(server.verify, /step 2 of replies\["Oslo"\], which ends after 1.*last message \(user\): "Sure\?"/s);
});

t.test('the longer of two keys wins, and * takes the rest', (t) =>
  withMock(
    { replies: { '*': () => ({ text: 'any' }), task: [{ text: 'short' }], 'task 2': [{ text: 'long' }] } },
    async (server) => {
      t.same(await Promise.all(['a task', 'task 2', 'else'].map((text) => textOf(server, user(text)))), [
        'short',
        'long',
        'any',
      ]);
    },
  ),
);

t.test('faults and empty replies share a step with the reply after them, run after run', (t) =>
  withMock({ replies: { Go: [{ status: 429 }, { text: '' }, { text: 'one' }, { text: 'two' }] } }, async (server) => {
    for (let run = 0; run < 2; run++) {
      t.equal((await chat(server, user('Go'))).status, 429);
      t.equal(await textOf(server, user('Go')), '');
      t.equal(await textOf(server, user('Go'), user('Well?')), 'one');
      t.equal(await textOf(server, user('Go'), said('one'), user('More')), 'two');
    }
  }),
);

t.test('whatever goes off script is a 400 and fails verify', async (t) => {
  for (const [replies, expected] of [
    [[], /request 1, and the script ends after 0/],
    [{ Bye: () => ({}) }, /contains none of \["Bye"\]\.\n {2}first user message: "Hi"/],
    [() => undefined, /returned nothing/],
    [() => Promise.reject(new Error('boom')), /boom/],
    [() => ({ txt: 'x' }), /unknown field "txt"/],
    [[{ text: 'abc', cut: 'xyz' }], /should stop after "xyz"/],
  ]) {
    const server = await mockServer({ replies });
    const response = await chat(server, user('Hi'));
    await server.close();
    t.equal(response.status, 400);
    t.match(response.json().error.message, expected);
    t.throws(server.verify, expected);
  }
});

t.test('an unused reply fails withMock and disposal, but never hides the error of a test', async (t) => {
  const options = { replies: [{ text: 'spare' }] };
  const unused = /replies\[0\] was never requested: {"text":"spare"}/;
  await t.rejects(
    withMock(options, () => {}),
    unused,
  );
  await t.rejects((await mockServer(options))[Symbol.asyncDispose](), unused);
  let used = { url: '' };
  const failing = (server) => {
    used = server;
    throw new Error('mine');
  };
  await t.rejects(withMock(options, failing), { message: 'mine' });
  await t.rejects(chat(used, user('Hi')), { code: 'ECONNREFUSED' });
});

t.test('a bad script is refused at the start, by place', async (t) => {
  for (const [options, expected] of [
    [{}, /replies must be a list/],
    [{ replies: ['Hi'] }, /replies\[0\] must be an object/],
    [{ replies: { text: 'Hi' } }, /replies\["text"\] must be a list/],
    [
      { replies: { a: [{ calls: [{ name: 'f', arguments: {} }] }] } },
      /replies\["a"\]\[0\]\.calls\[0\] has an unknown field "arguments"/,
    ],
    [{ replies: [{ calls: [{}] }] }, /nothing for "name"/],
    [{ replies: [{ status: '429' }] }, /"429" for "status"; expected number/],
    [{ replies: [{ usage: { input: 1 } }] }, /unknown field "input"/],
    [{ replies: [], dialect: 'klingon' }, /unknown dialect "klingon"/],
    [{ replies: [], allow: ['all'] }, /unknown rule "all"/],
    [{ replies: [], chunkSize: 0 }, /1 or more/],
  ]) {
    await t.rejects(mockServer(options), expected);
  }
});

t.test('the rules name the message at fault, and a refusal uses up no reply', async (t) => {
  const hi = user('Hi');
  const tool = (name) => ({ type: 'function', function: { name } });
  const cases = [
    ['unanswered_call', 'messages[1]', { messages: [hi, calling(['a'], ['b']), result('a')] }],
    ['unanswered_call', 'messages[1]', { messages: [hi, calling(['a']), hi] }],
    ['orphaned_result', 'messages[1]', { messages: [hi, result('a')] }],
    ['orphaned_result', 'messages[3]', { messages: [hi, calling(['a']), result('a'), result('a')] }],
    ['duplicate_id', 'messages[3]', { messages: [hi, calling(['a']), result('a'), calling(['a']), result('a')] }],
    ['invalid_arguments', 'messages[1]', { messages: [hi, calling(['a', 'f', '{"a":']), result('a')] }],
    ['invalid_arguments', 'messages[1]', { messages: [hi, calling(['a', 'f', '']), result('a')] }],
    ['late_system', 'messages[1]', { messages: [hi, { role: 'system', content: 'Late' }] }],
    ['empty_message', 'messages[2]', { messages: [hi, calling(['a']), result('a', '')] }],
    ['no_user_message', 'messages', { messages: [{ role: 'system', content: 'Alone' }] }],
    ['invalid_tools', 'tools', { messages: [hi], tools: [] }],
    ['invalid_tools', 'tools[1]', { messages: [hi], tools: [tool('ok'), tool('a.b')] }],
    ['invalid_request', 'stream_options', { messages: [hi], stream_options: {} }],
    ['invalid_request', 'messages[1]', { messages: [hi, { ...said('x'), tool_calls: [] }] }],
    [
      'unanswered_call',
      'input[1]',
      { input: [hi, { type: 'function_call', call_id: 'a', name: 'f', arguments: '{}' }] },
    ],
    ['orphaned_result', 'input[1]', { input: [hi, { type: 'function_call_output', call_id: 'a', output: 'x' }] }],
  ];
  for (const [code, param, body] of cases) {
    const send = (server) => post(server, body, body.input && { path: '/responses' });
    const server = await mockServer({ replies: [{ text: 'fine' }] });
    const { error } = (await send(server)).json();
    t.same([error.code, error.param], [code, param]);
    t.equal(await textOf(server, hi), 'fine');
    await server.close();
    t.throws(server.verify, { message: `Refused (${code}): ${param} ` });
    for (const lenient of [{ strict: false }, { allow: [code] }])
      await withMock({ replies: [{ text: 'fine' }], ...lenient }, send);
  }
});

t.test('malformed requests get a 4xx, and the server lives on', async (t) => {
  const server = await mockServer({ replies: [{ text: 'alive' }] });
  t.teardown(server.close);
  for (const body of [
    '{',
    'null',
    '[]',
    { messages: 'Hi' },
    { messages: [user(5)] },
    { messages: [user('Hi')], tools: 1 },
  ]) {
    t.equal((await post(server, body)).status, 400);
  }
  t.match((await chat(server, null)).text, 'messages[0] is not a well-formed message');
  t.match(await post(server, {}, { path: '/embeddings?key=hush' }), { status: 404, text: /embeddings\. This/ });
  t.equal(await textOf(server, user('Hi')), 'alive');
});

t.test('only pages on loopback may call', (t) =>
  withMock({ replies: [] }, async (server) => {
    const from = (origin) => post(server, '', { method: 'OPTIONS', headers: { origin } });
    t.match(await from('http://localhost:5173'), {
      status: 204,
      headers: { 'access-control-allow-origin': 'http://localhost:5173' },
    });
    t.equal((await from('http://localhost.example')).status, 403);
  }),
);

t.test('a small context window overflows without using a reply', (t) =>
  withMock({ replies: [{ text: 'fits' }], contextWindow: 50 }, async (server) => {
    t.match((await chat(server, user('x'.repeat(200)))).json().error, {
      code: 'context_length_exceeded',
      message: /is 50 tokens/,
    });
    t.equal(await textOf(server, user('x')), 'fits');
  }),
);

t.test('ids are unique across servers, and usage follows the request', async (t) => {
  const ids = new Set();
  for (let servers = 0; servers < 2; servers++) {
    await withMock(
      { replies: () => ({ calls: [{ name: 'f' }, { name: 'f' }] }), keepRequests: false },
      async (server) => {
        const [small, large] = [
          (await chat(server, user('x'))).json(),
          (await chat(server, user('x'.repeat(401)))).json(),
        ];
        t.equal(large.usage.prompt_tokens - small.usage.prompt_tokens, 100);
        for (const { choices } of [small, large]) for (const { id } of choices[0].message.tool_calls) ids.add(id);
        t.same([server.requests, server.exchanges], [[], []]);
        t.notMatch((await stream(server)).text, 'usage', 'a stream has usage only on request');
      },
    );
  }
  t.equal([...ids].filter((id) => /^[a-z\d]{9}$/.test(id)).length, 8);
});

t.test('deltas have the chosen size and whole characters', (t) =>
  withMock({ replies: [{ text: 'a👋\nb' }], chunkSize: 2 }, async (server) => {
    t.same(
      deltasOf(await stream(server)).flatMap((delta) => delta.content || []),
      ['a👋', '\nb'],
    );
  }),
);
