import { once } from 'node:events';
import { createServer } from 'node:http';
import { createAgent, openai } from 'deeploop';
import t from 'tap';
import { add, call, failure, ofType, results, scripted, setUp } from '../support.ts';
import { ask, frame } from './support.ts';

const half = 'The first half, and the second half.';
const timeoutsFor = ({ stall }) => stall && { firstTokenTimeout: 2000, idleTimeout: 1000 };

async function listen(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return { server, baseURL: `http://127.0.0.1:${server.address().port}/v1` };
}

const PASSING = [
  ...[408, 409, 429, 500, 502, 503, 529].map((status) => ({ status })),
  { status: 502, body: '<html><title>Bad gateway: load balancer</title></html>' },
  { status: 400, headers: { 'x-should-retry': 'true' } },
  { status: 400, error: { code: 'tool_use_failed' } },
  { status: 402, retryAfter: 0 },
  { status: 413, error: 'Request too large on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000' },
  { status: 429, error: { code: 'insufficient_quota', message: 'Please retry in 0.01s.' } },
  { status: 504, error: 'rpc error: code = DeadlineExceeded desc = context deadline exceeded' },
  { status: 503, error: 'Failed to load balance' },
  { reset: true },
  { text: half, reset: 3 },
  { text: half, cut: 3 },
  { text: half, cut: 'second' },
  { text: half, stall: true },
  { text: half, stall: 3 },
  { text: half, error: 'Overloaded' },
  { body: '' },
  { body: '{"choices":[{"mess' },
  { body: { error: { message: 'Provider failed', code: 502 } } },
];
const event = (type, fields) => `data: ${JSON.stringify({ type, ...fields })}\n\n`;
const RESPONSES_ONLY = [
  { body: { status: 'failed', output: [] } },
  { chunks: [event('response.output_item.added'), event('response.completed', { response: { output: [] } })] },
];
const CHAT_ONLY = [
  ...['{"code":500,"message":"Oops"}', '{"detail":"Oops"}', '{"type":"error"}', '[{"error":{}}]'].map((error) => ({
    chunks: [frame({ content: 'a' }), `data: ${error}\n\ndata: [DONE]\n\n`],
  })),
  { chunks: [frame({ tool_calls: [{ id: 'a', function: { name: 'wipe' } }] }), 'data: [DONE]\n\n'] },
  { chunks: [frame({ content: 'a' }, 'timeout')] },
  { body: { choices: [{ message: { content: 'a' }, finish_reason: 'insufficient_system_resource' }] } },
  { chunks: [frame({ content: 'a' }), 'data: {"choices":[{"del\n\n', frame({ content: 'c' }, 'stop')] },
  { chunks: [frame({ content: 'a' }, 'stop'), 'error: {"code":500,"message":"Slot died"}\n\n'] },
  { chunks: [frame({ content: 'a' }), 'event: error\ndata: upstream gone\n\ndata: [DONE]\n\n'] },
];

for (const [name, model] of [
  ['chat', {}],
  ['responses', { api: 'responses' }],
  ['fetch', { fetch }],
]) {
  t.test(`${name}: a passing fault is retried, and its text withdrawn`, { jobs: 8 }, async (t) => {
    for (const fault of [...PASSING, ...(model.api ? RESPONSES_ONLY : CHAT_ONLY)]) {
      t.test(JSON.stringify(fault), async (t) => {
        const { model: flaky } = await scripted(t, [fault, { text: 'Whole.' }], {
          model: { ...model, ...timeoutsFor(fault) },
        });
        const { reply, text, retries, error } = await ask(flaky);
        t.strictSame([error, reply?.message.content, text, retries.length], [undefined, 'Whole.', 'Whole.', 1]);
      });
    }
  });
}

const OVERFLOWS = [
  'Your input exceeds the context window of this model.',
  'Range of input length should be [1, 30720]',
  'Your request exceeded model token limit: 262144',
  'Total tokens of image and text exceed max message tokens.',
  'Prompt exceeds max length',
  'prompt is too long: 210000 tokens > 200000 maximum',
  'The input token count (9) exceeds the maximum number of tokens allowed (8).',
  "This model's maximum prompt length is 131072",
  'Please reduce the length of the messages or completion.',
  'Prompt contains 9 tokens, too large for model with 8 maximum',
  'litellm.ContextWindowExceededError',
  "The input (9 tokens) is longer than the model's context length (8 tokens).",
  'The number of tokens to keep from the initial prompt is greater than the context length',
  'Context size has been exceeded.',
];

for (const [fault, kind, message] of [
  [{ status: 401, error: 'Incorrect key' }, 'auth', /Incorrect key.*No key was sent/],
  [{ status: 429, error: { code: 'insufficient_quota' } }, 'billing', /billing/],
  [{ status: 429, error: '余额不足或无可用资源包' }, 'billing', /余额不足/],
  [{ status: 400, error: 'API key not valid.' }, 'auth', /key/],
  [{ status: 400, error: 'Invalid parameter: max_tokens must be at most 8192' }, 'bad_request', /8192/],
  [{ status: 402, error: 'Prompt tokens limit exceeded' }, 'billing', /billing/],
  [
    { status: 429, error: 'Request too large on tokens per min (TPM): Limit 30000, Requested 45000.' },
    'rate_limit',
    /contextWindow/,
  ],
  [{ status: 429, retryAfter: 3600 }, 'rate_limit', /resume the run in 3600 s/],
  [{ status: 500, headers: { 'x-should-retry': 'false' } }, 'server', /500/],
  [{ status: 500, error: { type: 'exceed_context_size_error' } }, 'overflow', /500/],
  [{ status: 413, body: '<html>Too large</html>' }, 'overflow', /413/],
  ...OVERFLOWS.map((error) => [{ status: 400, error }, 'overflow', error]),
  [{ status: 400, error: 'max_tokens above maximum value, expected <= 16384' }, 'bad_request', /16384/],
  [{ status: 400, body: [{ error: { message: 'In a list' } }] }, 'bad_request', /with: In a list\./],
  [{ status: 422, body: { object: 'error', message: { detail: 'Nested' } } }, 'bad_request', /Nested/],
  [{ status: 400, error: '\u001b[2Jcleared' }, 'bad_request', /with: \[2Jcleared/],
  [{ status: 404, body: '404 page not found' }, 'bad_request', /page not found.*\/v1/],
  [
    { status: 301, headers: { location: 'https://127.0.0.1/v1?key=1' } },
    'bad_reply',
    /redirects to https:\/\/127.0.0.1\/v1\. /,
  ],
  [{ body: '<!doctype html><title>Sign in</title>' }, 'bad_reply', /web page Sign in.*base URL/],
  [{ body: { error: 'Unexpected endpoint or method.' } }, 'bad_request', /Unexpected endpoint.*\/v1/],
  [{ body: { status: 'ok' } }, 'bad_request', /"status":"ok".*\/v1/],
  [{ body: 'Ollama is running' }, 'bad_request', /Ollama is running.*\/v1/],
  [{ text: half, error: { code: 400, message: 'Bad input' } }, 'bad_request', /Bad input/],
]) {
  t.test(`${JSON.stringify(fault).slice(0, 80)} is ${kind}, and final`, async (t) => {
    const { model } = await scripted(t, [fault], { model: { body: { max_tokens: 50_000 } } });
    const { error, retries } = await ask(model);
    t.match(error, { kind, message });
    t.same(retries, []);
  });
}

t.test('a retry repeats only the request, and a failure keeps the work', async (t) => {
  const down = Array(4).fill({ status: 503, error: 'Down' });
  const { agent, events, onEvent } = await setUp(t, [call('add', { a: 1, b: 2 }), ...down, { text: '3' }], {
    tools: [add],
  });
  const error = await failure(agent.run('Go', { onEvent }));
  t.match(error, { code: 'model', message: /503.*Down.*attempt 4/, cause: { kind: 'server', status: 503 } });
  t.match(ofType(events, 'retry'), Array(3).fill({ path: ['main'], reason: /Down/ }));
  t.same(results(await agent.resume({ journal: error.partial.journal })), ['3']);
});

t.test("waits follow the server's word or back off with jitter, and can be aborted", async (t) => {
  for (const [fault, low, high] of [
    [{ retryAfter: 30 }, 30_000, 30_000],
    [{ retryAfter: new Date(Date.now() + 90_000).toUTCString() }, 30_000, 90_000],
    [{ retryAfter: 30, headers: { 'retry-after-ms': '1500' } }, 1500, 1500],
    [{ error: { details: [{ retryDelay: '48s' }] } }, 48_000, 48_000],
    [{ error: 'Please try again in 1m12.5s.' }, 72_500, 72_500],
    [{ retryAfter: 'soon' }, 375, 500],
    [{ retryAfter: -5 }, 375, 500],
  ]) {
    const { agent } = await setUp(t, [{ status: 429, ...fault }], {}, { model: { retryDelay: undefined } });
    const run = agent.stream('Go');
    for await (const { type, delay } of run)
      if (type === 'retry' && t.ok(delay >= low && delay <= high, `${delay} ms`)) break;
    t.equal((await failure(run.result)).code, 'aborted');
  }
});

for (const finish of [null, 'stop']) {
  t.test(`keep-alives buy no time ${finish ? 'after' : 'before'} the finish`, async (t) => {
    const { baseURL } = await listen(t, (_, response) => {
      response.write(frame({ content: 'a' }, finish));
      const timer = setInterval(() => response.write(`: alive\n\n${frame({}, finish)}`), 5);
      response.on('close', () => clearInterval(timer));
    });
    const { reply, error } = await ask(openai({ model: 'm', baseURL, idleTimeout: 60, maxRetries: 0 }));
    t.match(error?.message ?? reply.message.content, finish ? /^a$/ : /stalled.*idleTimeout/);
  });
}

t.test("a slow start has its own allowance, and undici's timeouts are off", async (t) => {
  const { subscribe } = await import('node:diagnostics_channel');
  const timeouts = [];
  subscribe('undici:request:create', ({ request }) => timeouts.push([request.headersTimeout, request.bodyTimeout]));
  const { model } = await scripted(t, [{ text: 'Ok', delay: 600 }], { model: { idleTimeout: 300, maxRetries: 0 } });
  t.equal((await ask(model)).text, 'Ok');
  t.same(timeouts, [[0, 0]]);
});

for (const [name, start, piece, status = 200] of [
  ['line', 'data: ', 'x'.repeat(65_536)],
  ['JSON body', '{"a":"', 'x'.repeat(65_536)],
  ['reply', '', frame({ content: 'x'.repeat(65_536) })],
  ['error', '', 'x'.repeat(65_536), 400],
  ['log', '', 'a line\n'.repeat(1000), 201],
]) {
  t.test(`an endless ${name} is refused`, async (t) => {
    const { baseURL } = await listen(t, (_, response) => {
      const pump = () => response.write(piece, (error) => error || setImmediate(pump));
      response.writeHead(status).write(start, pump);
    });
    const { error, retries } = await ask(openai({ model: 'm', baseURL }));
    t.match(error.message, status === 200 ? /limit of 8388608 characters/ : `answered ${status}`);
    t.same([retries, error.message.length < 1000], [[], true]);
  });
}

t.test('a server that is down is named', async (t) => {
  const { server, baseURL } = await listen(t);
  await once(server.close(), 'close');
  for (const transport of [{}, { fetch }]) {
    const model = openai({ model: 'm', baseURL, retryDelay: 1, ...transport });
    t.match(await failure(createAgent({ model }).run('Go')), {
      code: 'model',
      message: /127\.0\.0\.1:\d+ failed \(.*ECONNREFUSED.*running/,
    });
  }
});

t.test('one connection serves a whole run', async (t) => {
  let step = 0;
  const { server, baseURL } = await listen(t, (request, response) => {
    const toolCall = { id: `c${step}`, function: { name: 'add', arguments: `{"a":${step},"b":1}` } };
    const body = `${frame(++step < 6 ? { tool_calls: [toolCall] } : { content: 'Ok' }, 'stop')}data: [DONE]\n\n`;
    request.resume().on('end', () => response.end(body));
  });
  let connections = 0;
  server.on('connection', () => connections++);
  await createAgent({ model: openai({ model: 'm', baseURL }), tools: [add] }).run('Go');
  t.same([step, connections], [6, 1]);
});
