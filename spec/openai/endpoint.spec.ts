import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { inspect } from 'node:util';
import { createAgent, openai } from 'deeploop';
import t from 'tap';
import { failure, scripted } from '../support.ts';
import { ask, stream } from './support.ts';

const KEY = 'sk-not-a-real-key-0123';
const original = process.env;
t.beforeEach(() => {
  process.env = Object.fromEntries(Object.entries(original).filter(([name]) => !/^OPENAI_|_proxy$/i.test(name)));
});

t.test("the environment's key goes to the environment's base URL, and to no other", async (t) => {
  const [mine, other] = [await scripted(t, () => ({ text: 'Ok' })), await scripted(t, [{ status: 401 }])];
  Object.assign(process.env, {
    OPENAI_BASE_URL: mine.server.url,
    OPENAI_API_KEY: `${KEY}\r\n`,
    OPENAI_MODEL: 'from-env',
  });
  await ask(openai());
  await ask(openai({ baseURL: `${mine.server.url}/` }));
  t.match(
    mine.server.exchanges,
    Array(2).fill({ headers: { authorization: `Bearer ${KEY}` }, request: { model: 'from-env' } }),
  );
  t.match((await ask(openai({ baseURL: other.server.url }))).error.message, /never sent to another base URL/);
  t.equal(other.server.exchanges[0].headers.authorization, undefined);
});

t.test("OpenAI's own host gets the Responses API", async (t) => {
  const { server } = await scripted(t, [{ text: 'Ok' }]);
  const urls = [];
  const toLoopback = (url, init) => urls.push(url) && fetch(`${server.url}/responses`, init);
  t.equal((await ask(openai({ model: 'm', fetch: toLoopback }))).text, 'Ok');
  t.same(urls, ['https://api.openai.com/v1/responses']);
});

t.test('an Azure-style URL keeps its query, and a pasted route is not doubled', async (t) => {
  const { server } = await scripted(t, () => ({ text: 'Ok' }));
  const deployment = `${new URL(server.url).origin}/openai/deployments/d`;
  for (const end of ['', '/', '/chat/completions']) {
    await ask(openai({ model: 'm', baseURL: `${deployment}${end}?api-version=1`, headers: { 'Api-Key': KEY } }));
  }
  t.has(
    server.exchanges,
    Array(3).fill({ path: '/openai/deployments/d/chat/completions?api-version=1', headers: { 'api-key': KEY } }),
  );
});

t.test('an Azure deployment reaches Responses at its own route', async (t) => {
  const { server } = await scripted(t, [{ text: 'Ok' }]);
  await ask(
    openai({ model: 'd', baseURL: new URL('/openai/deployments/d?api-version=1', server.url).href, api: 'responses' }),
  );
  t.equal(server.exchanges[0].path, '/openai/v1/responses');
});

t.test('an escaped key, or one in a redirect, is redacted too', async (t) => {
  const escaped = { status: 400, body: `{"error":"${KEY.replace('-', '\\u002d')}"}` };
  const { model } = await scripted(t, [escaped, { status: 302, headers: { location: `/in/${KEY}` } }], {
    model: { apiKey: KEY },
  });
  for (const _ of [1, 2]) t.match((await ask(model)).error.message, '[redacted]');
});

t.test('credentials that a server echoes reach no error, event or journal', async (t) => {
  const error = `Bad ${KEY}, ${KEY}-header or ${KEY}-query`;
  const { server, events, onEvent } = await scripted(t, [
    { status: 500, error },
    { text: 'x', error },
    { status: 401, error },
  ]);
  const model = openai({
    model: 'm',
    baseURL: `${server.url}?key=${KEY}-query`,
    apiKey: KEY,
    headers: { 'x-api-key': `${KEY}-header` },
    retryDelay: 1,
  });
  const failed = await failure(createAgent({ model }).run('Go', { onEvent }));
  t.match(failed.message, /Bad \[redacted\].*Check the API key/);
  t.notMatch(
    inspect([failed, events, await failed.partial.journal.read(), model], { depth: null, showHidden: true }),
    KEY,
  );
});

t.test('bad options throw, without showing a key', async (t) => {
  t.throws(() => openai(), /OPENAI_MODEL/);
  t.throws(() => openai({ model: 'm', baseUrl: 'x' }), /no option "baseUrl".*baseURL/);
  t.throws(() => openai({ model: 'm', api: 'completions' }), /'chat' or 'responses'/);
  for (const baseURL of ['', 'localhost:8080', `http://me:${KEY}@127.0.0.1`]) {
    t.notMatch(t.throws(() => openai({ model: 'm', baseURL }), /base URL/).message, KEY);
  }
  t.notMatch(t.throws(() => openai({ model: 'm', apiKey: `${KEY}\nx: y` }), /authorization header/).message, KEY);
});

t.test('a proxy from the environment is used, except where NO_PROXY says', async (t) => {
  const { server } = await scripted(t, () => ({ text: 'Ok' }));
  const { port } = new URL(server.url);
  const tunnels = [];
  const proxy = createServer(({ url }, response) => {
    tunnels.push(url);
    response.end(stream([{ content: 'Forwarded' }]).join(''));
  }).listen(0, '127.0.0.1');
  proxy.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    const upstream = connect(Number(port), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  await once(proxy, 'listening');
  t.teardown(() => proxy.close().unref());
  const via = `http://127.0.0.1:${proxy.address().port}`;
  const send = (baseURL) => ask(openai({ model: 'm', baseURL, maxRetries: 0 }));

  process.env.HTTPS_PROXY = via;
  await send(server.url.replace('http:', 'https:'));
  t.same(tunnels.splice(0), [`127.0.0.1:${port}`], 'HTTPS_PROXY');
  Object.assign(process.env, { HTTP_PROXY: via, NO_PROXY: '127.0.0.1' });
  t.same([(await send(server.url)).text, tunnels], ['Ok', []], 'NO_PROXY');
  process.env.NO_PROXY = 'other.invalid';
  t.same([(await send(server.url)).text, tunnels], ['Forwarded', [`${server.url}/chat/completions`]], 'HTTP_PROXY');
});
