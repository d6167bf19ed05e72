import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { bundle } from '../../scripts/embedding/bundle.ts';
import { ANSWER, binary, embedding, jobServer, NAMES_BOTH_WAYS, needs, projectWith, REQUEST } from './support.ts';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);
const needsBrowser = needs(executablePath ? binary('playwright-core') : '');
const html = readFileSync(join(embedding, 'recipes/index.html'), 'utf8');

const browser = needsBrowser.skip
  ? undefined
  : await createRequire(`${embedding}/`)('playwright-core').chromium.launch({
      executablePath,
      // No name resolves, so the browser can reach only this spec's servers.
      args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-quic', '--disable-gpu'],
    });
t.teardown(() => browser?.close());

async function openPage(t, way, markup = html) {
  const server = await jobServer(t);
  const chunks = await bundle(await projectWith(way), 'page.js');
  const lazyLoads = [];
  const site = createServer((request, response) => {
    const { url, method, headers } = request;
    if (url.startsWith('/v1/')) {
      const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      return request.pipe(forward(new URL(url, server.url), { method, headers, agent: false }, relay));
    }
    const chunk = chunks.find(({ name }) => url === `/${name}`);
    if (chunk?.name.startsWith('ajv') || (way === 'kernel' && chunk && !chunk.eager)) lazyLoads.push(chunk.name);
    response.setHeader('content-type', chunk ? 'text/javascript' : 'text/html').end(chunk?.text ?? markup);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');

  const page = await browser.newPage();
  t.teardown(async () => {
    await page.close();
    site.close().closeAllConnections();
  });
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => problems.push(message.text()));
  await page.addInitScript("addEventListener('securitypolicyviolation', (e) => console.error('CSP', e.blockedURI))");
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  await page.fill('input', REQUEST);
  await page.click('#send');
  const output = (other = /^$/) => page.locator('output', { hasText: /./, hasNotText: other }).textContent();
  return { server, page, output, problems, lazyLoads };
}

async function approvesAfterReload(t, { server, page, output, problems }) {
  const question = 'main > clerk: refund {"order":"A-17","amount":1}?';
  t.equal(await output(), question, "the child's call waits");
  const sent = server.requests.length;
  await page.reload();
  t.equal(await output(), question, 'and still does after a reload');
  t.equal(server.requests.length, sent);
  await page.click('#approve');
  t.equal(await output(question), ANSWER);
  server.checkJob();
  t.same(problems, [], 'no error, and no breach of the policy');
}

for (const way of ['compiled', 'zod', 'kernel']) {
  t.test(`under a CSP without unsafe-eval: ${way}`, needsBrowser, async (t) => {
    const opened = await openPage(t, way);
    await approvesAfterReload(t, opened);
    t.same(opened.lazyLoads, [], 'ajv is never fetched');
  });
}

t.test('under that CSP, a bare JSON Schema fails before any tool runs', needsBrowser, async (t) => {
  const { server, page, output, problems } = await openPage(t, 'ajv');
  t.match(await output(), NAMES_BOTH_WAYS);
  t.equal(server.requests.length, 1);
  // The breach is reported a moment later. This times out if the other tests could not have seen one.
  while (!problems.includes('CSP eval')) await page.waitForEvent('console');
});

t.test('where eval is allowed, ajv is fetched and checks a bare JSON Schema', needsBrowser, async (t) => {
  const opened = await openPage(t, 'ajv', html.replace("'self'", "'self' 'unsafe-eval'"));
  await approvesAfterReload(t, opened);
  t.ok(opened.lazyLoads.length);
});

t.test('each portable entry point bundles whole, with no polyfill or external', async (t) => {
  const folder = await projectWith('compiled');
  for (const name of [
    'deeploop',
    'deeploop/core',
    'deeploop/openai',
    'deeploop/plugins',
    'deeploop/progress',
    'deeploop/postgres',
  ]) {
    writeFileSync(join(folder, 'entry.js'), `export * from '${name}';`);
    await t.resolves(bundle(folder, 'entry.js'), name);
  }
});
