import { createAgent, defineTool, openai } from 'deeploop';
import { mockServer, withMock } from 'deeploop/testing';
import t from 'tap';
import { dialects } from '../../lib/testing/dialects.ts';
import { chat, deltasOf, post, stream, user } from './client.ts';

const streamed = (reply) => withMock({ replies: [reply] }, (server) => stream(server));
const plain = (reply) => withMock({ replies: [reply] }, (server) => chat(server, user('Hi')));
const spoken = (response) =>
  deltasOf(response)
    .map((delta) => delta.content)
    .join('');
const abc = { text: 'abc', chunkSize: 1 };

t.test('a status, with its headers and an error or an exact body', async (t) => {
  const limited = await streamed({ status: 429, retryAfter: 2, headers: { 'x-left': '0' } });
  t.match(limited, { status: 429, headers: { 'retry-after': '2', 'x-left': '0', 'content-type': 'application/json' } });
  t.equal(limited.json().error.type, 'rate_limit_error');
  t.match((await plain({ status: 429, error: { code: 'insufficient_quota' } })).json().error, {
    code: 'insufficient_quota',
  });
  t.match(await plain({ status: 502, body: '<html>', contentType: 'text/html' }), {
    text: '<html>',
    headers: { 'content-type': 'text/html' },
  });
  t.equal((await plain({ body: { a: 1 } })).text, '{"a":1}');
  t.same((await plain({ chunks: ['a', Uint8Array.of(98, 99)] })).chunks.map(String), ['a', 'bc']);
});

t.test('a cut ends cleanly at its point', async (t) => {
  const early = await streamed({ ...abc, cut: 3 });
  t.same([spoken(early), early.complete], ['ab', true]);
  t.match((await streamed({ ...abc, cut: -1 })).text, /"stop"}]}\n\n$/);
  t.match((await streamed({ ...abc, cut: '"content":"b' })).text, /"content":"b$/);
  t.equal((await plain({ body: 'abcdef', cut: true })).text, 'abc');
  t.equal((await plain({ body: 'abcdef', cut: 2 })).text, 'ab');
});

t.test('a reset drops the connection', async (t) => {
  await t.rejects(streamed({ reset: true }), { code: 'ECONNRESET' });
  const broken = await streamed({ ...abc, reset: 2 });
  t.same([spoken(broken), broken.complete], ['a', false]);
});

t.test('a stall or a long delay lasts until the server closes, and leaves no timer', async (t) => {
  const server = await mockServer({ replies: [{ ...abc, stall: 1 }] });
  const stalled = await stream(server, 'Hi', { onChunk: server.close });
  t.same([stalled.events().length, stalled.complete], [1, false]);

  for (const reply of [{ stall: true }, { text: 'late', delay: 3_600_000 }]) {
    const silent = await mockServer({
      replies: () => {
        setImmediate(silent.close);
        return reply;
      },
    });
    await t.rejects(stream(silent), { code: 'ECONNRESET' });
  }
});

t.test('an error takes the place of the ending', async (t) => {
  const reply = { ...abc, error: 'Overloaded' };
  const failed = await streamed(reply);
  t.same([failed.status, spoken(failed), failed.events().at(-1).error.message], [200, 'abc', 'Overloaded']);
  t.notMatch(failed.text, 'DONE');
  t.equal((await plain(reply)).json().error.message, 'Overloaded');
  const viaResponses = await withMock({ replies: [reply] }, (server) =>
    post(server, { input: 'Hi', stream: true }, { path: '/responses' }),
  );
  t.match(viaResponses.events().at(-1), { type: 'response.failed', response: { error: { message: 'Overloaded' } } });
});

t.test('bytewise splits every character', async (t) => {
  const response = await streamed({ text: 'é👋', bytewise: true });
  t.equal(spoken(response), 'é👋');
  t.equal(response.chunks.length, Buffer.byteLength(response.text));
});

const twoCalls = {
  reasoning: 'Hm.',
  calls: [
    { name: 'echo', args: { n: 1 }, id: 'first' },
    { name: 'echo', args: { n: 2 }, id: 'second' },
  ],
  chunkSize: 4,
};
const marks = {
  'no-index': /"tool_calls":\[{"id":"first","function"/,
  'same-index': /"index":0,"id":"second"/,
  'index-from-one': /"index":1,"id":"first"/,
  'blank-continuations': /"function":{"name":"","arguments":":1}"},"id":""/,
  'repeated-names': /"arguments":":1}","name":"echo"},"id":"first"/,
  'fresh-ids': /"arguments":":1}"},"id":"first2"/,
  'no-ids': /"id":"","type":"function"/,
  'whole-calls': /"name":"echo","arguments":"{\\"n\\":1}"/,
  'object-arguments': /"arguments":{"n":1}/,
  'cumulative-arguments': /"arguments":"{\\"n\\"".*"arguments":"{\\"n\\":1}"/s,
  'stop-with-calls': /"finish_reason":"stop"/,
  'no-usage': /^(?!.*"usage")/s,
  'think-tags': /"content":"<thi"/,
  'reasoning-field': /"reasoning":"Hm."/,
  'content-parts': /"content":\[{"type":"thinking"/,
  'empty-choices': /^data: {"id":"",.*"choices":\[\]}\n/,
  'keep-alive': /^: keep-alive\n\ndata/,
  'no-space': /^data:{/,
  crlf: /\[DONE\]\r\n\r\n$/,
  'no-done': /}\n\n$/,
  'never-streams': /^{"id"/,
  'always-streams': /^data: /,
};

t.test('each dialect changes the wire, and deeploop reads the same calls through it', async (t) => {
  t.same(Object.keys(marks), Object.keys(dialects));
  for (const [dialect, mark] of Object.entries(marks)) {
    const body = dialect === 'always-streams' ? {} : { stream: true, stream_options: { include_usage: true } };
    const wire = (options) =>
      withMock(
        { replies: [twoCalls], ...options },
        async (server) => (await post(server, { messages: [user('Hi')], ...body })).text,
      );
    t.match(await wire({ dialect }), mark, dialect);
    t.notMatch(await wire({}), mark);

    const seen = [];
    const echo = defineTool({
      name: 'echo',
      description: 'Echo.',
      parameters: { type: 'object' },
      run: ({ n }) => seen.push(n),
    });
    const { answer } = await withMock({ replies: [twoCalls, { text: 'Done.' }], dialect }, ({ url }) =>
      createAgent({ model: openai({ model: 'm', baseURL: url }), tools: [echo] }).run('Hi'),
    );
    t.same([answer, seen], ['Done.', [1, 2]], `deeploop, ${dialect}`);
  }
});
