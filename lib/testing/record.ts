// A proxy that passes a live server's replies through, and saves them.
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { finished } from 'node:stream/promises';
import { checkFields } from './check.ts';
import { apiOf } from './conversation.ts';
import { fail, listen, type Received } from './listen.ts';
import { createRecording, type Recorded } from './recording.ts';
import { mask, maskStream, secretsOf } from './secrets.ts';

export interface RecordOptions {
  /** The live base URL, such as `https://api.openai.com/v1`. The client's own headers authenticate it. */
  upstream: string;
  /** Must not exist yet. */
  file: string;
  /** More text to mask, beside the credentials that the requests carry. */
  secrets?: string[];
  port?: number;
}

export interface Recorder extends AsyncDisposable {
  url: string;
  /** Frees the port. Rejects if an exchange could not be saved. */
  close(): Promise<void>;
}

const savedHeaders = /^(content-type|retry-after(-ms)?|x-should-retry)$/;
const hopHeaders = /^(host|origin|connection|keep-alive|transfer-encoding|content-length|expect|access-control-.*)$/;
const lastEvent = /^data: ?(\[DONE\]|\{"type": ?"response\.(completed|incomplete|failed)")/m;

const endToEnd = (headers: object) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !hopHeaders.test(name)));

function targetOf(upstream: URL, path: string): URL {
  const [, route = '', query] = /^(?:\/v1)?([^?]*)(.*)/.exec(path) ?? [];
  const target = new URL(upstream);
  target.pathname = upstream.pathname.replace(/\/+$/, '') + route;
  for (const [name, value] of new URLSearchParams(query)) target.searchParams.set(name, value);
  return target;
}

/** Uses `node:http`, since `fetch` merges chunks and gives up on a model that is silent for five minutes. */
async function relay(target: URL, { method, headers }: Received, bytes: Buffer, response: ServerResponse) {
  const outgoing = (target.protocol === 'https:' ? https : http).request(target, {
    method,
    headers: { ...endToEnd(headers), 'accept-encoding': 'identity' },
  });
  response.once('close', () => outgoing.destroy());
  outgoing.on('error', () => {}).end(bytes);

  const chunks: Buffer[] = [];
  let live: IncomingMessage | undefined;
  try {
    [live] = (await once(outgoing, 'response')) as [IncomingMessage];
    const encoding = live.headers['content-encoding'] ?? 'identity';
    if (encoding !== 'identity') throw new Error(`it sent ${encoding} although it was asked not to compress`);
    response.writeHead(live.statusCode ?? 502, endToEnd(live.headers)).flushHeaders();
    live.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      response.write(chunk);
    });
    await finished(live);
    return { live, chunks };
  } catch (error) {
    if (!response.headersSent && !response.destroyed) throw error;
    return { live, chunks, broken: response.destroyed ? ('stall' as const) : ('reset' as const) };
  }
}

function recordOf(received: Received, { live, chunks, broken }: Awaited<ReturnType<typeof relay>>, secrets: string[]) {
  const body = maskStream(Buffer.concat(chunks).toString(), secrets);
  const headers = Object.entries(live?.headers ?? {}).filter(([name]) => savedHeaders.test(name));
  return {
    request: JSON.parse(received.raw, (_, value) => (typeof value === 'string' ? mask(value, secrets) : value)),
    status: live?.statusCode ?? 200,
    headers: Object.fromEntries(headers.map(([name, value]) => [name, mask(`${value}`, secrets)])),
    body: body.split(/(?<=\n\r?\n)/),
    sizes: chunks.map((chunk) => chunk.length),
    // Many clients hang up as soon as they have the last event.
    ...(broken && !(broken === 'stall' && lastEvent.test(body)) && { broken }),
  } satisfies Partial<Recorded>;
}

export async function recordServer(options: RecordOptions): Promise<Recorder> {
  const fields = { upstream: 'string', file: 'string', secrets: 'list', port: 'number' };
  checkFields(options, fields, 'The recorder', ['upstream', 'file']);
  if (!/^https?:\/\//.test(options.upstream) || !URL.canParse(options.upstream)) {
    throw new TypeError('The upstream must be a base URL that starts with http:// or https://.');
  }
  const upstream = new URL(options.upstream);
  const login =
    upstream.username &&
    `Basic ${Buffer.from(decodeURIComponent(`${upstream.username}:${upstream.password}`)).toString('base64')}`;
  const inFlight = new Set<Promise<void>>();
  let unsaved: Error | undefined;

  async function pass(received: Received, response: ServerResponse, bytes: Buffer): Promise<void> {
    const target = targetOf(upstream, received.path);
    const relayed = await relay(target, received, bytes, response);
    const api = apiOf(received.path);
    try {
      const secrets = secretsOf(
        { ...received, path: target.search, headers: { ...received.headers, login } },
        options.secrets,
      );
      if (api && received.method === 'POST') recording.add({ api, ...recordOf(received, relayed, secrets) });
    } catch (cause) {
      const reason = cause instanceof SyntaxError ? 'its request is not JSON' : (cause as Error).message;
      unsaved ??= new Error(`An exchange is missing from ${options.file}: ${reason}.`);
    }
    if (relayed.broken) response.socket?.end();
    else response.end();
  }

  const server = await listen(options.port ?? 0, (received, response, bytes) => {
    const passing = pass(received, response, bytes)
      .catch((error) =>
        fail(response, 502, `The recorder got no reply from ${upstream.host}: ${error.message || error.code}.`),
      )
      .finally(() => inFlight.delete(passing));
    inFlight.add(passing);
  });
  let recording: ReturnType<typeof createRecording>;
  try {
    recording = createRecording(options.file);
  } catch (error) {
    await server.close();
    throw error;
  }

  let closing: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    await server.close();
    await Promise.all(inFlight);
    recording.close();
    if (unsaved) throw unsaved;
  }
  const close = () => (closing ??= shutDown());
  return { url: server.url, close, [Symbol.asyncDispose]: close };
}
