import type { DialectName } from './dialects.ts';

/**
 * A place in a reply: after this many stream events (bytes, if it is not streamed), counted from the end if negative;
 * or just after the first time this text appears on the wire.
 */
export type Point = number | string;

/** How replies travel. Set these for the whole server, or on one reply. */
export interface Delivery {
  /** Milliseconds before the first byte. */
  delay?: number;
  /** Milliseconds between stream events. */
  interval?: number;
  /** Characters in each streamed delta: 16 by default. */
  chunkSize?: number;
  /** One byte a write, which splits lines and UTF-8 characters. */
  bytewise?: boolean;
  dialect?: DialectName | DialectName[];
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
}

export interface Reply extends Delivery {
  text?: string;
  /** A string in `args` is sent as it is, so it can be broken JSON. */
  calls?: { name: string; args?: unknown; id?: string }[];
  reasoning?: string;
  refusal?: string;
  /** A Chat Completions finish reason, such as `length`. */
  finish?: string;
  /** By default a token is four bytes. `false` reports none. */
  usage?: Partial<Usage> | false;

  status?: number;
  /** Seconds, or an HTTP date. */
  retryAfter?: number | string;
  headers?: Record<string, string>;
  /** The error of a failing `status`. Without one it comes under 200, in place of the stream's ending. */
  error?: string | Record<string, unknown>;
  /** Drop the connection: `true` for before the headers. */
  reset?: true | Point;
  /** Go silent and keep the connection open: `true` for before the headers. */
  stall?: true | Point;
  /** End the response cleanly but early: `true` for halfway. */
  cut?: true | Point;

  /** An exact body: text, bytes, or a value to send as JSON. */
  body?: unknown;
  /** An exact body, one write a chunk. */
  chunks?: (string | Uint8Array)[];
  /** By default JSON for `body` and an event stream for `chunks`. */
  contentType?: string;
}

/** A scripted reply with every default filled in, ready for either API to encode. */
export interface Answer {
  id: string;
  model: string;
  text: string;
  reasoning: string;
  refusal: string;
  calls: { id: string; name: string; args: string }[];
  finish: string;
  usage?: Usage;
  error?: Record<string, unknown>;
  /** Cuts text into deltas. */
  split(text: string): string[];
}

export const isFault = ({ status = 200, error, reset, stall, cut }: Reply): boolean =>
  status >= 300 || (error ?? reset ?? stall ?? cut) !== undefined;

export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

export const errorOf = (error: string | Record<string, unknown>, type: string) => ({
  message: 'A scripted error.',
  type,
  param: null,
  code: null,
  ...(typeof error === 'string' ? { message: error } : error),
});

export function answerOf(reply: Reply, model: string, inputTokens: number, mintId: () => string): Answer {
  const { text = '', reasoning = '', refusal = '', chunkSize = 16 } = reply;
  const calls = (reply.calls ?? []).map(({ name, args = {}, id = mintId() }) => ({
    id,
    name,
    args: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  const outputTokens = tokensIn(text + reasoning + refusal + calls.map((call) => call.name + call.args).join(''));
  // Deltas hold whole code points, as a tokenizer's do. `bytewise` is for splitting characters.
  const delta = new RegExp(`.{1,${Math.min(Math.floor(chunkSize), 2 ** 30)}}`, 'gsu');
  return {
    id: mintId(),
    model,
    text,
    reasoning,
    refusal,
    calls,
    finish: reply.finish ?? (calls.length ? 'tool_calls' : 'stop'),
    usage: reply.usage === false ? undefined : { inputTokens, outputTokens, cachedTokens: 0, ...reply.usage },
    error: reply.error === undefined ? undefined : errorOf(reply.error, 'server_error'),
    split: (whole) => whole.match(delta) ?? [],
  };
}
