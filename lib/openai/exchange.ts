// One HTTP exchange: it resolves only with a reply that is known to be whole.

import { parseJson, type Reply } from '../core/index.ts';
import type { Endpoint } from './endpoint.ts';
import { classify, type Header, networkError, passing, WireError } from './errors.ts';
import { SseParser } from './sse.ts';
import type { Receiver, Transport } from './transport.ts';
import { type Reader, ReportedError } from './wire.ts';

/** In characters, for one line and for a reply's content: about two million tokens. */
const MAX_SIZE = 8 * 1024 * 1024;
const MAX_ERROR_SIZE = 64 * 1024;
/** How long a server may take over its last lines, once the model has finished or failed, in milliseconds. */
const LINGER = 5000;

export class Exchange implements Receiver {
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  readonly #reader: Reader;
  #settle: ((outcome: Reply | Error) => void) | undefined;
  #cancel = () => {};
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerDue = 0;
  #deadline = 0;
  #status = 0;
  #header: Header = () => undefined;
  #parser: SseParser | undefined;
  /** The body, if it is not a stream; otherwise its start. */
  #text = '';
  #isStream: boolean | undefined;
  #events = 0;
  #size = 0;
  #ended = false;

  constructor(endpoint: Endpoint, url: URL, reader: Reader) {
    this.#endpoint = endpoint;
    this.#url = url;
    this.#reader = reader;
  }

  send(transport: Transport, body: Uint8Array, signal: AbortSignal): Promise<Reply> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => this.#stop(signal.reason, reject);
      this.#settle = (outcome) => {
        signal.removeEventListener('abort', abort);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      signal.addEventListener('abort', abort);
      this.#allow(this.#endpoint.firstTokenTimeout);
      this.#cancel = transport(this.#url, this.#endpoint.headers, body, this);
    });
  }

  start(status: number, header: Header): void {
    this.#status = status;
    this.#header = header;
    if (status < 300) return;
    this.#isStream = false;
    this.#allow(Math.min(LINGER, this.#endpoint.idleTimeout));
  }

  text(chunk: string): void {
    if (!this.#settle) return;
    try {
      this.#read(chunk);
    } catch (error) {
      this.#stop(error);
    }
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
    if (this.#settle) this.#conclude();
  }

  fail(error: unknown): void {
    this.#ended = true;
    this.#stop(this.#status >= 300 ? this.#refusal(this.#text) : networkError(error, this.#url, this.#endpoint));
  }

  /** The parser is chosen by what came, since servers mislabel replies and ignore `stream`. */
  #read(chunk: string): void {
    let text = chunk;
    if (this.#isStream === undefined) {
      text = chunk.trimStart();
      if (!text) return;
      this.#isStream = !'{[<'.includes(text[0] as string);
    }
    if (!this.#isStream || this.#text.length < 200) this.#text += text;
    if (this.#isStream) {
      const before = this.#size;
      this.#parser ??= new SseParser((data, isError) => this.#event(data, isError));
      this.#parser.push(text);
      if (!this.#settle) return;
      if (this.#reader.state === 'finished') this.#allow(Math.min(LINGER, this.#endpoint.idleTimeout));
      else if (this.#size > before) this.#allow(this.#endpoint.idleTimeout);
    } else if ((this.#status >= 300 || this.#text[0] === '<') && this.#text.length > MAX_ERROR_SIZE) {
      throw this.#refusal(this.#text);
    }
    if (Math.max(this.#size, this.#text.length, this.#parser?.pending ?? 0) > MAX_SIZE) {
      const limit = `A line or reply from ${this.#url.origin} passed the limit of ${MAX_SIZE} characters.`;
      throw new WireError('bad_reply', `${limit} Check the base URL, or set max_tokens.`);
    }
  }

  #event(data: unknown, isError: boolean): void {
    if (!this.#settle) return;
    this.#events++;
    if (isError) throw new ReportedError(data);
    if (data !== '[DONE]') {
      // To skip a damaged event would leave a hole in the answer.
      if (typeof data === 'string' && !/^(ping|keep.?alive)$/i.test(data))
        throw this.#cut('held an event that is not JSON');
      if (data) this.#size += this.#reader.event(data);
      if (this.#reader.state !== 'closed') return;
    }
    this.#succeed();
  }

  #conclude(): void {
    try {
      if (this.#status >= 300 || this.#text[0] === '<') throw this.#refusal(this.#text);
      if (this.#isStream === false) {
        const body = parseJson(this.#text);
        if (!body) throw this.#cut('ended in the middle of its JSON');
        this.#reader.whole(body);
      } else {
        this.#parser?.end();
        if (!this.#settle) return;
        const firstWord = /^\w*/.exec(this.#text)?.[0] as string;
        const framed =
          this.#events ||
          this.#text[0] === ':' ||
          ['data', 'event', 'id', 'retry'].some((field) => field.startsWith(firstWord));
        if (!framed) throw this.#refusal(this.#text);
        if (this.#reader.state === 'open') throw this.#cut('ended before the model had finished');
      }
      this.#succeed();
    } catch (error) {
      this.#stop(error);
    }
  }

  #succeed(): void {
    this.#settle?.(this.#reader.reply());
    this.#settle = undefined;
    // Reading on to the end keeps the connection for the next request, but a server may never send it.
    if (!this.#ended) this.#allow(250);
  }

  #stop(error: unknown, reject?: (reason: unknown) => void): void {
    reject?.(error);
    const failure = error instanceof ReportedError ? this.#refusal(JSON.stringify(error.body)) : error;
    this.#settle?.(failure instanceof WireError ? failure : this.#cut(`could not be read (${failure})`));
    this.#settle = undefined;
    clearTimeout(this.#timer);
    if (!this.#ended) this.#cancel();
  }

  /** Moves the deadline. A later one costs no timer work, as it moves with every chunk. */
  #allow(ms: number): void {
    this.#deadline = performance.now() + ms;
    if (this.#timer && this.#timerDue <= this.#deadline) return;
    clearTimeout(this.#timer);
    const wait = Math.min(ms, 2 ** 31 - 1);
    this.#timerDue = this.#deadline - ms + wait;
    this.#timer = setTimeout(() => this.#expire(), wait);
  }

  #expire(): void {
    this.#timer = undefined;
    const left = this.#deadline - performance.now();
    if (left > 0) this.#allow(left);
    else if (!this.#settle) this.#cancel();
    else if (this.#status >= 300 || this.#reader.state === 'finished') this.#conclude();
    else {
      const option = this.#size ? 'idleTimeout' : 'firstTokenTimeout';
      this.#stop(this.#cut(`stalled for ${this.#endpoint[option] / 1000} s (${option})`));
    }
  }

  #refusal(text: string): WireError {
    return classify(
      { url: this.#url, status: this.#status, header: this.#header, text, inStream: this.#events > 0 },
      this.#endpoint,
    );
  }

  #cut(how: string): WireError {
    return passing('bad_reply', `The reply from ${this.#url.origin} ${how}.`);
  }
}
