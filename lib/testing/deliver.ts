// Puts a reply on the wire, with whatever fault it asks for.
import { type ServerResponse, STATUS_CODES } from 'node:http';
import { setImmediate, setTimeout } from 'node:timers/promises';
import * as chat from './chat.ts';
import { type Api, quote, type RequestBody } from './conversation.ts';
import { type Dialect, dialects } from './dialects.ts';
import { type Answer, errorOf, type Point, type Reply } from './reply.ts';
import * as responses from './responses.ts';

type Piece = string | Uint8Array;

/** Turns what the model says into an exact `body` or stream `events`. */
export function encode(
  reply: Reply,
  answer: Answer,
  request: RequestBody,
  api: Api,
): { body: object } | { events: string[] } {
  const spoken: Dialect[] = [reply.dialect ?? []].flat().map((name) => dialects[name]);
  for (const dialect of spoken) Object.assign(answer, dialect.answer?.(answer));
  const encoder = api === 'chat' ? chat : responses;
  if (!(spoken.find((dialect) => 'stream' in dialect) ?? request).stream) {
    return { body: answer.error ? { error: answer.error } : encoder.plain(answer, request, spoken) };
  }
  const frames = encoder.streamed(answer, request, spoken);
  return { events: spoken.reduce((soFar, dialect) => dialect.frames?.(soFar) ?? soFar, frames) };
}

export function bodyOf({ body, status = 500, error = `${STATUS_CODES[status] ?? 'Error'} (scripted).` }: Reply): Piece {
  if (typeof body === 'string' || body instanceof Uint8Array) return body;
  const type = status === 429 ? 'rate_limit_error' : status < 500 ? 'invalid_request_error' : 'server_error';
  return JSON.stringify(body ?? { error: errorOf(error, type) });
}

export const bytesOf = (pieces: Piece[]) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));

function upTo(point: Point | true, pieces: Piece[], streamed: boolean): Piece[] {
  if (typeof point === 'number' && streamed) return pieces.slice(0, point);
  const bytes = bytesOf(pieces);
  if (typeof point !== 'string') return [bytes.subarray(0, point === true ? bytes.length >> 1 : point)];
  const start = bytes.indexOf(point);
  if (start < 0)
    throw new Error(
      `The reply should stop after ${quote(point)}, but that is not on the wire. Text is split into deltas of "chunkSize".`,
    );
  return [bytes.subarray(0, start + Buffer.byteLength(point))];
}

/** A wait that ends when the client leaves, so that no timer outlives the server. */
async function sleep(ms: number, response: ServerResponse): Promise<void> {
  const left = new AbortController();
  const abort = () => left.abort();
  response.once('close', abort);
  if (!response.destroyed) await setTimeout(ms, null, { signal: left.signal }).catch(() => {});
  response.off('close', abort);
}

export async function deliver(reply: Reply & { events?: string[] }, response: ServerResponse): Promise<void> {
  const { status = 200, retryAfter, reset, stall, cut, interval, events, chunks } = reply;
  if (reply.delay) await sleep(reply.delay, response);
  if (stall === true || response.destroyed) return;
  if (reset === true) return void response.socket?.resetAndDestroy();

  const streamed = Boolean(events ?? chunks);
  const stop = cut ?? reset ?? stall;
  let pieces = events ?? chunks ?? [bodyOf(reply)];
  if (stop !== undefined) pieces = upTo(stop, pieces, streamed);
  if (reply.bytewise) pieces = Array.from(bytesOf(pieces), (byte) => Uint8Array.of(byte));

  response.statusCode = status;
  response.setHeader('content-type', reply.contentType ?? (streamed ? 'text/event-stream' : 'application/json'));
  if (retryAfter !== undefined) response.setHeader('retry-after', retryAfter);
  for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
  // Unless the boundaries matter, one write is many times faster than one an event.
  if (stop === undefined && !reply.bytewise && !interval && !chunks)
    return void response.end(events?.join('') ?? pieces[0]);

  response.flushHeaders();
  // From here the event loop polls between any two writes, so a client in this process reads them apart.
  await setImmediate();
  for (const piece of pieces) {
    if (response.destroyed) return;
    await new Promise((resolve) => response.write(piece, resolve));
    await (interval ? sleep(interval, response) : setImmediate());
  }
  if (reset !== undefined) response.destroy();
  else if (stall === undefined) response.end();
}
