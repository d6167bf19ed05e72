import { parseJson } from '../core/index.ts';
import { repeatParser } from './repeats.ts';

/** Splits server-sent events, however their text is chunked, and hands on each one's JSON. */
export class SseParser {
  readonly #onData: (data: unknown, isError: boolean) => void;
  readonly #parse = repeatParser();
  #line = '';
  /** Data lines that are not JSON by themselves, held until their event ends. */
  #held = '';
  #event = '';
  #afterCr = false;
  #sawField = false;

  /** Data that is not JSON, such as `[DONE]`, arrives as a string. */
  constructor(onData: (data: unknown, isError: boolean) => void) {
    this.#onData = onData;
  }

  /** The characters that wait for the end of a line or an event. */
  get pending(): number {
    return this.#line.length + this.#held.length;
  }

  /** Whether the text so far is an event stream, or the start of one. */
  get framed(): boolean {
    const start = this.#line.slice(0, 5);
    return (
      this.#sawField ||
      (start !== '' && ['data:', 'event', ':'].some((field) => field.startsWith(start) || start.startsWith(field)))
    );
  }

  push(chunk: string): void {
    if (!chunk) return;
    let text = this.#afterCr && chunk[0] === '\n' ? chunk.slice(1) : chunk;
    this.#afterCr = chunk.endsWith('\r');
    if (text.includes('\r')) text = text.replace(/\r\n?/g, '\n');
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      const line = this.#line + text.slice(start, end);
      this.#line = '';
      start = end + 1;
      this.#take(line);
    }
    this.#line += text.slice(start);
  }

  end(): void {
    this.push('\n\n\n');
  }

  #take(line: string): void {
    this.#sawField ||= /^(data|event|error|id|retry)?:/.test(line);
    if (line.startsWith('data:')) {
      // A line that is whole JSON is an event by itself: some servers leave out the blank line.
      const text = line.slice(5);
      const data = this.#held ? undefined : isDone(text) ? '[DONE]' : this.#parse(text);
      if (data === undefined) this.#held += text.trim() && `${text}\n`;
      else if (this.#event !== 'ping') this.#onData(data, this.#event === 'error');
    } else if (!line) {
      const held = this.#held.trim();
      if (held && this.#event !== 'ping') this.#onData(parseJson(held) ?? held, this.#event === 'error');
      this.#held = this.#event = '';
    } else if (line.startsWith('event:')) this.#event = line.slice(6).trim();
    // Servers that fail in mid-stream have been seen to use a field of their own, or no framing at all.
    else if (/^(error:|\{\s*"error")/.test(line)) this.#onData(parseJson(line.replace(/^error:/, '')) ?? line, true);
  }
}

const isDone = (text: string): boolean => text.length < 9 && text.trim() === '[DONE]';
