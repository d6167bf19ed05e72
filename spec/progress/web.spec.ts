// The web example in Chromium. With SCREENSHOTS set to a folder, it saves what it sees there.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import t from 'tap';
import { call, calls, delegate, plan, scripted } from '../support.ts';
import { load, needsPackages } from './support.ts';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);
const needsBrowser = { skip: needsPackages.skip || (!executablePath && 'needs chromium') };

async function example(t, env = {}) {
  const argv = ['--import=tsx', 'scripts/examples/web/main.ts'];
  const child = spawn(process.execPath, argv, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  t.teardown(() => child.kill());
  for await (const line of createInterface(child.stdout)) if (line.startsWith('Open ')) return line.slice(5);
  throw new Error('The example did not start.');
}

t.test('the web example', { ...needsBrowser, timeout: 150_000 }, async (t) => {
  // No name resolves, so the browser can reach only the servers on loopback.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'];
  const browser = await load('playwright-core').chromium.launch({ executablePath, args });
  t.teardown(() => browser.close());

  async function open(t, url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 960, height: 560 }, deviceScaleFactor: 1.5, ...options });
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    t.teardown(() => page.close());
    await page.goto(url);
    return {
      page,
      errors,
      press: (name) => page.getByRole('button', { name }).first().click(),
      status: (text) => page.getByRole('status').getByText(text).waitFor(),
      texts: (selector) => page.locator(selector).allInnerTexts(),
      shoot: (name) =>
        process.env.SCREENSHOTS &&
        page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true, animations: 'disabled' }),
    };
  }

  await t.test('a plan, two sub-agents, an approval after a reload, and the answer', async (t) => {
    const url = await example(t);
    const { page, press, status, texts, shoot, errors } = await open(t, url);
    await status('Ready');
    await shoot('ready');
    t.match(await texts('#model'), [/^Scripted/]);
    await press('Run');
    await status('Needs your approval');
    await shoot('web');
    const before = await texts('main');
    t.match(await texts('.agent'), [/A-1042.*Lost at the depot.*refund/s, /A-1057.*No refund is due/s]);
    t.same(await texts('#percent'), ['33%']);

    await page.reload();
    await status('Needs your approval');
    t.same(await texts('main'), before);
    await press('Approve');
    await status('Done');
    await shoot('done');
    t.match(await texts('.agent'), [/Refunded \$48/, /No refund is due/]);
    t.match(await texts('.answer'), [/so I refunded/]);
    t.same([await texts('#percent'), errors], [['100%'], []]);

    const phone = await open(t, url, { viewport: { width: 360, height: 640 }, colorScheme: 'dark' });
    await phone.press('Run');
    await phone.press('Reject');
    await phone.status('Done');
    await phone.shoot('phone');
    t.match(await phone.texts('.answer'), [/has not been refunded/]);
    t.equal(await phone.page.evaluate('document.documentElement.scrollWidth'), 360);
  });

  await t.test('a reload in mid-answer, Stop and Continue; markup stays text', async (t) => {
    const markup = '<img src=x onerror="document.title=1">你好';
    const { server } = await scripted(t, [
      plan(`x ${markup}`),
      calls(delegate('investigator', markup)),
      call('track_parcel', { order: markup }),
      { text: markup },
      { text: 'The first half', stall: 2 },
      { text: markup },
    ]);
    const url = await example(t, { OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' });
    const { page, press, status, texts, errors } = await open(t, url);
    await press('Run');
    await page.getByText('The first half').waitFor();
    await page.reload();
    await page.getByText('The first half').waitFor();
    await press('Stop');
    await press('Continue');
    await status('Done');
    t.same([await texts('.answer'), await texts('#plan li'), await texts('img'), errors], [[markup], [markup], [], []]);
  });

  await t.test('two approvals wait for each other, and a failure is shown', async (t) => {
    const { server, requests } = await scripted(t, [
      calls(delegate('investigator', 'Both')),
      calls(['refund', { order: 'A-1042' }], ['refund', { order: 'A-1057' }]),
      { text: 'One of two.' },
      { status: 400, error: 'Out of credit' },
    ]);
    const url = await example(t, { OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' });
    const { page, press, status, texts } = await open(t, url);
    await press('Run');
    await press('Reject');
    await page.getByRole('button', { name: 'Approve' }).last().click();
    await status('Failed');
    t.match(requests[2].messages.slice(-2), [{ content: /^Error/ }, { content: 'Refunded $23' }]);
    t.match(await texts('#problem'), [/Out of credit/]);
  });

  await t.test("another site's page can neither post to it nor frame it", async (t) => {
    const { server, requests } = await scripted(t, []);
    const url = await example(t, { OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' });
    const other = createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`),
    );
    await once(other.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => other.close());
    const { page } = await open(t, `http://127.0.0.1:${other.address().port}/`);
    t.equal(await page.frames()[1].locator('#form').count(), 0);

    const body = JSON.stringify({ threadId: 't', runId: 'r', messages: [{ id: 'u', role: 'user', content: 'Go' }] });
    const refused = page.waitForResponse(`${url}start`);
    await page.evaluate(
      ([url, body]) => void fetch(`${url}start`, { method: 'POST', mode: 'no-cors', body }),
      [url, body],
    );
    t.equal((await refused).status(), 403);
    const [renamed] = await once(request(`${url}events`, { headers: { host: 'other.test' } }).end(), 'response');
    t.equal(renamed.resume().statusCode, 403, 'nor reach it under its own name');

    const own = (body) => fetch(`${url}start`, { method: 'POST', headers: { origin: new URL(url).origin }, body });
    t.same([(await own('{')).status, (await own('{}')).status, requests], [400, 400, []]);
  });
});
