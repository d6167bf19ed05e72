// Serves one page and one job. The run belongs to the server, so a page can come and go while it works.

import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { memoryJournal, openai } from 'deeploop';
import { agUiResponse } from 'deeploop/progress';
import { build } from 'esbuild';
import { exampleModel, scripted } from '../model.ts';
import { supportDesk, TASK } from './agent.ts';
import { replies } from './script.ts';

const MAX_BODY = 1_000_000;
const HEADERS = {
  'content-security-policy': "default-src 'self'; img-src data:; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

const { endpoint, label } = await exampleModel(scripted(replies));
const model = openai(endpoint);
const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const bundled = await build({ entryPoints: [here('page.ts')], bundle: true, format: 'esm', write: false });
const files = new Map([
  ['/', ['text/html', await readFile(here('page.html'), 'utf8')]],
  ['/page.css', ['text/css', await readFile(here('page.css'), 'utf8')]],
  ['/page.js', ['text/javascript', bundled.outputFiles[0]?.text]],
  ['/about', ['application/json', JSON.stringify({ label, task: TASK })]],
]);

const newJob = () => ({ agent: supportDesk(model), journal: memoryJournal() });
let job = newJob();
let running: AbortController | undefined;
/** The latest run's stream. It starts with snapshots, so it is all that a new page needs. */
let log: Uint8Array[] = [];
const pages = new Set<ServerResponse>();

/** `fresh` starts a new job. Otherwise the request answers or continues the one there is. */
async function start(body: unknown, fresh: boolean, response: ServerResponse): Promise<unknown> {
  if (running) return response.writeHead(409).end('A run is under way.');
  const next = fresh ? newJob() : job;
  const stop = new AbortController();
  const stream = agUiResponse(next.agent, body, { journal: next.journal, signal: stop.signal });
  if (!stream.ok) return response.writeHead(stream.status).end(await stream.text());
  [job, running, log] = [next, stop, []];
  response.writeHead(202).end();
  for await (const chunk of stream.body ?? []) {
    log.push(chunk);
    for (const page of pages) page.write(chunk);
  }
  running = undefined;
}

async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const { method, url = '', headers } = request;
  // The host stops a site that points its own name at loopback. The origin stops every other site's forms and scripts.
  const ours = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? '');
  if (!ours || (method !== 'GET' && headers.origin !== `http://${headers.host}`)) return response.writeHead(403).end();

  const [type, content] = files.get(url) ?? [];
  if (type) return response.writeHead(200, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(content);
  switch (`${method} ${url}`) {
    case 'GET /events':
      response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' }).flushHeaders();
      for (const chunk of log) response.write(chunk);
      return pages.add(response.on('close', () => pages.delete(response)));
    case 'POST /start':
    case 'POST /resume':
      if (!(Number(headers['content-length']) <= MAX_BODY)) return response.writeHead(413).end('The limit is 1 MB.');
      return start(await json(request), url === '/start', response);
    case 'POST /stop':
      running?.abort();
      return response.writeHead(202).end();
    default:
      return response.writeHead(404).end();
  }
}

const server = createServer((request, response) => {
  route(request, response).catch((error) => response.writeHead(400).end(error.message));
});
server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => {
  console.log(`${label}\nOpen http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
