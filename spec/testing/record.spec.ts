import { EventEmitter, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createAgent, openai } from 'deeploop';
import { assertAnswered, assertIsolated, mockServer, recordServer, replayServer, withMock } from 'deeploop/testing';
import * as fc from 'fast-check';
import t from 'tap';
import { maskStream } from '../../lib/testing/secrets.ts';
import { chat, deltasOf, post, said, stream, textOf, user } from './client.ts';

const fixture = new URL('../fixtures/recording-1.json', import.meta.url);
const key = 'sk-live/0123456789+abcdef';

/** Records `use` against a scripted upstream. */
async function record(t, replies, use, { upstream = (url) => url, ...options } = {}) {
  const file = join(t.testdir(), 'new', 'recording.json');
  return withMock({ replies }, async (live) => {
    const recorder = await recordServer({ upstream: upstream(live.url), file, ...options });
    const seen = await use(recorder).finally(recorder.close);
    return { file, seen, live, saved: readFileSync(file, 'utf8') };
  });
}

async function replaying(t, options) {
  const server = await replayServer(options);
  t.teardown(server.close);
  return server;
}

t.test('a character split across chunks passes through and replays with the same boundaries', async (t) => {
  const bytes = Buffer.from('data: {"choices":[{"delta":{"content":"né"}}]}\n\ndata: [DONE]\n\n');
  const split = bytes.indexOf('é') + 1;
  const chunks = [bytes.subarray(0, split), bytes.subarray(split, -3), bytes.subarray(-3)];
  // Over two hops one read may take in two writes, so each chunk is sent only once the last has arrived.
  const arrivals = new EventEmitter();
  const live = createServer(async (_, response) => {
    response.setHeader('content-type', 'text/event-stream');
    for (const chunk of chunks) {
      response.write(chunk);
      await once(arrivals, 'chunk');
    }
    response.end();
  });
  await once(live.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => live.close().closeAllConnections());
  const use = (recorder) => stream(recorder, 'Hi', { onChunk: () => arrivals.emit('chunk') });
  const { file, seen, saved } = await record(t, [], use, {
    upstream: () => `http://127.0.0.1:${live.address().port}/v1`,
  });
  t.same(seen.chunks, chunks);
  t.match(saved, 'né', 'the text stays readable');
  t.same((await stream(await replaying(t, { file }))).chunks, chunks);
});

t.test('chunks pass on live, and a reply that the client gave up on stalls again', async (t) => {
  const leaveEarly = (server) => {
    const leave = new AbortController();
    return stream(server, 'Hi', { signal: leave.signal, onChunk: () => leave.abort() }).catch(() => {});
  };
  const { file, saved } = await record(t, [{ text: 'never', stall: 1 }], leaveEarly);
  t.match(JSON.parse(saved).exchanges, [{ broken: 'stall', sizes: [Number] }]);
  const server = await replaying(t, { file });
  t.equal((await stream(server, 'Hi', { onChunk: () => setImmediate(server.close) })).complete, false);
});

t.test('closing does not wait for a live server that is silent', async (t) => {
  const asked = new EventEmitter();
  const replies = () => {
    asked.emit('request');
    return { stall: true };
  };
  const { saved } = await record(t, replies, (recorder) => {
    stream(recorder).catch(() => {});
    return once(asked, 'request');
  });
  t.match(JSON.parse(saved).exchanges, [{ broken: 'stall', body: [''] }]);
});

t.test('failures and their retries replay in order', async (t) => {
  const thrice = async (server) => {
    const responses = [await stream(server), await stream(server), await stream(server)];
    return responses.map(({ status, headers, complete, text }) => [status, headers['retry-after'], complete, text]);
  };
  const { file, seen } = await record(
    t,
    [{ status: 429, retryAfter: 3 }, { text: 'a', reset: 2 }, { text: 'b' }],
    thrice,
  );
  t.same(
    seen.map((facts) => facts.slice(0, 3)),
    [
      [429, '3', true],
      [200, undefined, false],
      [200, undefined, true],
    ],
  );
  t.same(await thrice(await replaying(t, { file })), seen);
});

t.test('credentials reach the live server and never the file', async (t) => {
  const others = [
    'gateway-pass-1',
    'cookie-value-2',
    'query-key-3',
    'base-url-key-4',
    'password-5',
    'body-key-6',
    'named',
  ];
  const everything = [key, ...others].join(' ');
  const headers = { authorization: `Bearer ${key}`, 'x-gateway': others[0], cookie: `a=1; session=${others[1]}` };
  const send = (server, stream) =>
    post(
      server,
      { messages: [user(`env: ${everything}`)], api_key: others[5], stream },
      { headers, path: `/chat/completions?key=${others[2]}` },
    );
  const replies = [
    {
      status: 401,
      body: `{"error":"Bad key ${key.replace('/', '\\/')} or ${encodeURIComponent(key)}"}`,
      headers: { 'set-cookie': 'issued-7', 'retry-after': key },
    },
    { text: `I saw ${everything}.`, chunkSize: 3, bytewise: true },
  ];
  const { file, saved, seen, live } = await record(
    t,
    replies,
    async (recorder) => [await send(recorder, false), await send(recorder, true)],
    {
      upstream: (url) => `${url.replace('//', `//me:${others[4]}@`)}/?token=${others[3]}`,
      secrets: [others[6]],
    },
  );
  const spoken = (response) =>
    deltasOf(response)
      .map((delta) => delta.content)
      .join('');
  t.match(live.exchanges[0], { headers, path: `/v1/chat/completions?token=${others[3]}&key=${others[2]}` });
  t.equal(spoken(seen[1]), `I saw ${everything}.`, 'the live reply is untouched');
  for (const secret of ['0123456789', 'issued-7', '127.0.0.1', ...others]) t.notMatch(saved, secret);

  const server = await replaying(t, { file, ignore: [/env: .*/] });
  t.equal(
    spoken(await send(server, true)),
    `I saw ${everything.replace(/\S/g, '*')}.`,
    'nor is it spelt out over deltas',
  );
});

t.test('a key in a message is masked by its form, and the recording still replays', async (t) => {
  const keys = [`ghp_${'a1'.repeat(18)}`, `sk-proj-${'B2'.repeat(20)}`, `AKIA${'C3'.repeat(8)}`, 'hunter2hunter2'];
  const messages = [user(`${keys[0]}\n${keys[1]} id=${keys[2]} postgres://app:${keys[3]}@db/x task-queue`)];
  const send = (server) => post(server, { model: 'm', messages });
  const { file, saved } = await record(t, [{ text: 'Ok' }], send);
  t.same(
    [...keys, 'task-queue'].filter((text) => saved.includes(text)),
    ['task-queue'],
  );
  t.equal((await send(await replaying(t, { file }))).status, 200);
});

t.test('a key is masked wherever the deltas split it', async (t) => {
  const cuts = fc.uniqueArray(fc.nat(40), { maxLength: 12 });
  await fc.assert(
    fc.property(fc.string(), cuts, (before, at) => {
      const text = `${before} ${key} end`;
      const bounds = [0, ...at.sort((a, b) => a - b), text.length + 40];
      const events = bounds.slice(1).map((end, index) => JSON.stringify({ delta: text.slice(bounds[index], end) }));
      const masked = maskStream(events.join('\n'), [key]).split('\n');
      return masked.map((event) => JSON.parse(event).delta).join('') === text.replace(key, '*'.repeat(key.length));
    }),
    { seed: 1 },
  );
  t.pass('for any split');
});

t.test('a request that quotes its key matches under another key', async (t) => {
  const quoting = (secret) => (server) =>
    post(server, { messages: [user(`KEY=${secret}`)] }, { headers: { 'api-key': secret } });
  const { file } = await record(t, [{ text: 'ok' }], quoting(key));
  t.equal((await quoting('another-key')(await replaying(t, { file }))).status, 200);
});

t.test('a whole run replays, in either API, with its children in any order', async (t) => {
  const task = (description) => ({ name: 'task', args: { subagent_type: 'general-purpose', description } });
  const replies = {
    Compare: [{ calls: [task('Oslo'), task('Lima')] }, { text: 'Lima.' }],
    Oslo: [{ text: '3', delay: 20 }],
    Lima: [{ text: '24' }],
  };
  for (const api of ['chat', 'responses']) {
    await t.test(api, async (t) => {
      const run = ({ url }) =>
        createAgent({ model: openai({ model: 'm', baseURL: url, apiKey: key, api }) }).run('Compare them.');
      const { file, seen } = await record(t, replies, run);
      const server = await replaying(t, { file });
      t.same((await run(server)).messages, seen.messages);
      server.verify();
      assertAnswered(server);
      assertIsolated(server);
    });
  }
});

t.test('format 1 opens, and a mismatch shows the first difference', async (t) => {
  const server = await replaying(t, { file: fixture });
  t.equal(
    deltasOf(await stream(server, 'Greet me.'))
      .map((delta) => delta.content)
      .join(''),
    'Grüß dich 👋',
  );
  t.throws(server.verify, /exchanges\[1\] was never requested: "Today is 2027-01-02/);

  const history = (day) => [user(`Today is ${day}. What is tomorrow?`), said('Sunday.'), user('And after?')];
  t.equal((await chat(server, ...history('2027-01-02'))).status, 429);
  t.equal(await textOf(server, ...history('2027-01-02')), 'Monday.');
  server.verify();

  const { message } = (await chat(server, ...history('2027-01-09'))).json().error;
  t.match(
    message,
    /exchanges\[1\] at messages\[0\]\.\n {2}recorded: "user: Today is 2027-01-02.*\n {2}received: "user: Today is 2027-01-09/,
  );
  t.match(
    (await chat(server, ...history('2027-01-02'), said('x'))).json().error.message,
    /at messages\[3\]\.\n {2}recorded: nothing/,
  );
  t.match((await chat(server, user('Greet me.'))).json().error.message, /at the API\.\n {2}recorded: "chat, streamed"/);
  t.equal(
    (await chat(await replaying(t, { file: fixture, ignore: [/\d{4}-\d\d-\d\d/] }), ...history('2030-05-05'))).status,
    429,
  );
});

t.test('files that cannot be used are refused by name, and kept', async (t) => {
  const file = join(t.testdir(), 'r.json');
  const good = JSON.parse(readFileSync(fixture, 'utf8'));
  for (const [content, expected] of [
    ['{"format":', /Cannot read .*r\.json as JSON/],
    ['[]', /not a deeploop recording/],
    [JSON.stringify({ ...good, version: 2 }), /format 2, and this release reads 1/],
    [JSON.stringify({ ...good, exchanges: [{ api: 'chat' }] }), /exchanges\[0\] has nothing for "request"/],
  ]) {
    writeFileSync(file, content);
    await t.rejects(replayServer({ file }), expected);
  }
  const before = readFileSync(file, 'utf8');
  await t.rejects(
    withMock({ replies: [] }, ({ url }) => recordServer({ upstream: url, file })),
    /it exists/,
  );
  t.equal(readFileSync(file, 'utf8'), before);
  await t.rejects(recordServer({ upstream: 'localhost:1', file }), /starts with http/);
});

t.test('the file is whole after each exchange, and what cannot be relayed or saved is reported', async (t) => {
  const file = join(t.testdir(), 'r.json');
  const live = await mockServer({ replies: [{ text: 'a' }, { body: 'x', headers: { 'content-encoding': 'gzip' } }] });
  const recorder = await recordServer({ upstream: live.url, file });
  await chat(recorder, user('Hi'));
  t.equal(JSON.parse(readFileSync(file, 'utf8')).exchanges.length, 1);
  t.match(await chat(recorder, user('Hi')), { status: 502, text: /asked not to compress/ });
  t.equal((await post(recorder, '{')).status, 400);
  await live.close();
  t.match(await chat(recorder, user('Hi')), { status: 502, text: /got no reply from 127/ });
  await t.rejects(recorder.close(), /An exchange is missing .* not JSON/);
});
