// One HTTP exchange: it resolves only with a reply that is known to be whole.

import { type ModelErrorKind, parseJson, type Reply } from '../core/index.ts';
import { sseParser } from './sse.ts';
import type { Header, Transport } from './transport.ts';
import { type Loose, type Reader, ReportedError, WireError } from './wire.ts';

const passing = (kind: ModelErrorKind, message: string): WireError =>
  Object.assign(new WireError(kind, message), { passing: true });

export interface Refusal {
  url: URL;
  status: number;
  header: Header;
  text: string;
  /** The error came inside a stream that had begun well. */
  inStream: boolean;
}

/** How to reach a server, and how to word its failures. */
export interface Server {
  readonly headers: Record<string, string>;
  readonly transport: Transport;
  refused(refusal: Refusal): Error | Promise<Error>;
  unreachable(error: Loose, url: URL): Error;
  /** Gives the parser for the events of one stream. */
  parser?(): (text: string) => unknown;
  /** Gives a function that is told of each phase. It calls `expire` when one lasts too long, with the reason if that is a fault. */
  watch?(expire: (stalled?: string) => void): (phase: Phase) => void;
}

/** `ending`: the model has finished or failed, and more lines may follow. `draining`: the reply is taken, and the connection is still open. */
export type Phase = 'sent' | 'progress' | 'ending' | 'draining' | 'over';

/** In characters, for one line and for a reply's content: about two million tokens. */
const MAX_SIZE = 8 * 1024 * 1024;
const MAX_ERROR_SIZE = 64 * 1024;

export function exchange(server: Server, url: URL, body: string | Uint8Array, reader: Reader, signal: AbortSignal) {
  return new Promise<Reply>((resolve, reject) => {
    signal.throwIfAborted();
    let [status, size, isSettled, inStream] = [0, 0, false, false];
    let header: Header;
    /** What the body is, judged by how it starts, since servers mislabel replies and ignore `stream`. */
    let form: 'stream' | 'json' | 'error' | undefined;
    /** The body, until a stream shows itself with an event. */
    let text = '';
    const parser = sseParser(onEvent, server.parser?.() ?? parseJson);
    const enter = server.watch?.((stalled) => (stalled ? fail(cut(stalled)) : isSettled ? hangUp() : conclude()));

    const cut = (how: string) => passing('bad_reply', `The reply from ${url.origin} ${how}.`);
    const refusal = () => new ReportedError(text);
    const isError = () => form === 'error' || (form === 'stream' && !inStream && !parser.isFramed());
    const abort = () => fail(signal.reason);

    function settle(): void {
      isSettled = true;
      signal.removeEventListener('abort', abort);
    }

    function hangUp(): void {
      enter?.('over');
      cancel?.();
      cancel = undefined;
    }

    function fail(error: unknown): void {
      if (!isSettled) Promise.resolve(error).then(reject, reject);
      settle();
      hangUp();
    }

    /** Runs a part of the reading, and turns whatever it throws into the exchange's failure. */
    function attempt(read: () => void): void {
      try {
        if (!isSettled) read();
      } catch (error) {
        if (error instanceof ReportedError) {
          const said = typeof error.body === 'string' ? error.body : JSON.stringify(error.body);
          fail(server.refused({ url, status, header, text: said, inStream }));
        } else fail(error instanceof WireError ? error : cut(`could not be read (${error})`));
      }
    }

    function succeed(): void {
      resolve(reader.reply());
      settle();
      // Reading on to the end keeps the connection for the next request.
      if (cancel) enter?.('draining');
    }

    function onEvent(data: unknown, isFailure: boolean): void {
      if (isSettled) return;
      inStream = true;
      if (isFailure) throw new ReportedError(data);
      if (typeof data === 'object') size += data ? reader.event(data) : 0;
      // To skip a damaged event would leave a hole in the answer.
      else if (!/^(\[DONE\]|ping|keep.?alive)$/i.test(String(data))) throw cut('held an event that is not JSON');
      if (data === '[DONE]' || reader.state === 'closed') succeed();
    }

    function read(chunk: string): void {
      if (!chunk) return;
      form ??= chunk[0] === '<' ? 'error' : chunk[0] === '{' || chunk[0] === '[' ? 'json' : 'stream';
      const before = size;
      const pending = form === 'stream' ? parser.push(chunk) : 0;
      if (!inStream) text += chunk;
      if (text.length > MAX_ERROR_SIZE && isError()) throw refusal();
      if (Math.max(size, text.length, pending) > MAX_SIZE) {
        const limit = `A line or reply from ${url.origin} passed the limit of ${MAX_SIZE} characters.`;
        throw new WireError('bad_reply', `${limit} Check the base URL, or set max_tokens.`);
      }
      // Only the model's progress buys time. Keep-alives do not.
      if (!isSettled && size !== before) enter?.(reader.state === 'finished' ? 'ending' : 'progress');
    }

    const conclude = () =>
      attempt(() => {
        if (isError()) throw refusal();
        parser.push('\n\n\n');
        if (isSettled) return;
        const whole = form === 'json' && parseJson(text);
        if (whole) reader.whole(whole);
        else if (reader.state === 'open') throw cut('ended before the model had finished');
        succeed();
      });

    let cancel: (() => void) | undefined = server.transport(url, server.headers, body, {
      start(code, lookUp) {
        [status, header] = [code, lookUp];
        if (code < 300) return;
        form = 'error';
        enter?.('ending');
      },
      text: (chunk) => attempt(() => read(form ? chunk : chunk.trimStart())),
      end() {
        cancel = undefined;
        enter?.('over');
        conclude();
      },
      fail(error) {
        cancel = undefined;
        if (form === 'error') conclude();
        fail(isSettled ? error : server.unreachable(error, url));
      },
    });
    signal.addEventListener('abort', abort);
    enter?.('sent');
  });
}
