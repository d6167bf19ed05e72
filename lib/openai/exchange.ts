// One HTTP exchange: it resolves only with a reply that is known to be whole.

import { parseJson, type Reply } from '../core/index.ts';
import { Deadline } from './deadline.ts';
import type { Endpoint } from './endpoint.ts';
import { errorFor, type Header, networkError, passing, WireError } from './errors.ts';
import { SseParser } from './sse.ts';
import type { Receiver, Transport } from './transport.ts';
import { type Reader, ReportedError } from './wire.ts';

/** In characters, for one line and for a reply's content: about two million tokens. */
const MAX_SIZE = 8 * 1024 * 1024;
const MAX_ERROR_SIZE = 64 * 1024;
/** How long a server may take over its last lines once the model has finished or failed, in milliseconds. */
const LINGER = 5000;

export class Exchange implements Receiver {
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  readonly #reader: Reader;
  readonly #deadline = new Deadline(() => this.#expire());
  #promise: { resolve(reply: Reply): void; reject(error: unknown): void } | undefined;
  /** Present while the connection is in use. */
  #cancel: (() => void) | undefined;
  #status = 0;
  #header: Header | undefined;
  /** What the body is, judged by how it starts, since servers mislabel replies and ignore `stream`. */
  #form: 'stream' | 'json' | 'error' | undefined;
  /** The body, until a stream shows itself with an event. */
  #text = '';
  #parser: SseParser | undefined;
  #inStream = false;
  #size = 0;

  constructor(endpoint: Endpoint, url: URL, reader: Reader) {
    this.#endpoint = endpoint;
    this.#url = url;
    this.#reader = reader;
  }

  async send(transport: Transport, body: Uint8Array, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    const abort = () => this.#fail(signal.reason);
    signal.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#promise = { resolve, reject };
        this.#cancel = transport(this.#url, this.#endpoint.headers, body, this);
        this.#deadline.allow(this.#endpoint.firstTokenTimeout);
      });
    } finally {
      signal.removeEventListener('abort', abort);
      // Reading on to the end keeps the connection for the next request, but a server may never send it.
      if (this.#cancel) this.#deadline.allow(250);
    }
  }

  start(status: number, header: Header): void {
    this.#status = status;
    this.#header = header;
    if (status < 300) return;
    this.#form = 'error';
    this.#linger();
  }

  text(chunk: string): void {
    if (!this.#promise) return;
    try {
      this.#read(this.#form ? chunk : chunk.trimStart());
    } catch (error) {
      this.#unreadable(error);
    }
  }

  end(): void {
    this.#cancel = undefined;
    this.#deadline.clear();
    if (this.#promise) this.#conclude();
  }

  fail(error: unknown): void {
    this.#cancel = undefined;
    this.#fail(this.#form === 'error' ? this.#refusal(this.#text) : networkError(error, this.#url, this.#endpoint));
  }

  #read(text: string): void {
    if (!text) return;
    this.#form ??= text[0] === '<' ? 'error' : text[0] === '{' || text[0] === '[' ? 'json' : 'stream';
    const before = this.#size;
    if (this.#form === 'stream') {
      this.#parser ??= new SseParser((data, isError) => this.#event(data, isError));
      this.#parser.push(text);
    }
    if (!this.#inStream) this.#text += text;
    if (this.#text.length > MAX_ERROR_SIZE && this.#isError()) throw this.#refusal(this.#text);
    if (Math.max(this.#size, this.#text.length, this.#parser?.pending ?? 0) > MAX_SIZE) {
      const limit = `A line or reply from ${this.#url.origin} passed the limit of ${MAX_SIZE} characters.`;
      throw new WireError('bad_reply', `${limit} Check the base URL, or set max_tokens.`);
    }
    // Only the model's progress buys time. Keep-alives do not.
    if (!this.#promise || this.#size === before) return;
    if (this.#reader.state === 'finished') this.#linger();
    else this.#deadline.allow(this.#endpoint.idleTimeout);
  }

  #event(data: unknown, isError: boolean): void {
    if (!this.#promise) return;
    this.#inStream = true;
    if (isError) throw new ReportedError(data);
    if (typeof data === 'object') this.#size += data ? this.#reader.event(data) : 0;
    // To skip a damaged event would leave a hole in the answer.
    else if (!/^(\[DONE\]|ping|keep.?alive)$/i.test(String(data))) throw this.#cut('held an event that is not JSON');
    if (data === '[DONE]' || this.#reader.state === 'closed') this.#succeed();
  }

  #isError(): boolean {
    return this.#form === 'error' || (this.#form === 'stream' && !this.#inStream && !this.#parser?.framed);
  }

  #conclude(): void {
    try {
      if (this.#isError()) throw this.#refusal(this.#text);
      this.#parser?.end();
      if (!this.#promise) return;
      const body = this.#form === 'json' && parseJson(this.#text);
      if (body) this.#reader.whole(body);
      else if (this.#reader.state === 'open') throw this.#cut('ended before the model had finished');
      this.#succeed();
    } catch (error) {
      this.#unreadable(error);
    }
  }

  #linger(): void {
    this.#deadline.allow(Math.min(LINGER, this.#endpoint.idleTimeout));
  }

  #expire(): void {
    const option = this.#size ? 'idleTimeout' : 'firstTokenTimeout';
    if (this.#promise && (this.#form === 'error' || this.#reader.state === 'finished')) this.#conclude();
    else this.#fail(this.#cut(`stalled for ${this.#endpoint[option] / 1000} s (${option})`));
  }

  #succeed(): void {
    this.#promise?.resolve(this.#reader.reply());
    this.#promise = undefined;
  }

  #fail(error: unknown): void {
    this.#promise?.reject(error);
    this.#promise = undefined;
    this.#deadline.clear();
    this.#cancel?.();
    this.#cancel = undefined;
  }

  #unreadable(error: unknown): void {
    if (error instanceof ReportedError) this.#fail(this.#refusal(JSON.stringify(error.body)));
    else this.#fail(error instanceof WireError ? error : this.#cut(`could not be read (${error})`));
  }

  #refusal(text: string): WireError {
    const header = this.#header as Header;
    return errorFor({ url: this.#url, status: this.#status, header, text, inStream: this.#inStream }, this.#endpoint);
  }

  #cut(how: string): WireError {
    return passing('bad_reply', `The reply from ${this.#url.origin} ${how}.`);
  }
}
