import {
  type JsonSchema,
  type Message,
  ModelError,
  type ModelIO,
  type ModelRequest,
  type Reply,
  type Tokens,
  type ToolSpec,
} from '../core/index.ts';
import type { Dialect } from './dialect.ts';

export { toolSchema } from './tool-schema.ts';

/** What a server sent. Any field may be missing, null or of another type, and the readers allow for that. */
// biome-ignore lint/suspicious/noExplicitAny: no type would be true of every server
export type Loose = any;

/** A request as it is sent. The server must hold the reply's text to `format`. */
export interface WireRequest extends ModelRequest {
  readonly format?: JsonSchema;
}

export type Send = (request: WireRequest, io: ModelIO) => Promise<Reply>;

/** One of the two APIs: how to write its requests and read its replies. */
export interface Wire {
  /** The field that holds the history. */
  readonly list: string;
  /** Optional parameters to send, before the user's `body`. */
  defaults(stream: boolean): Record<string, unknown>;
  /** The request's other fields, from the user's parameters. */
  fields(parameters: Record<string, unknown>): Record<string, unknown>;
  tool(spec: ToolSpec): unknown;
  /** A message as items of the list. `own` says whether its reasoning may go to this endpoint. */
  items(message: Message, own: boolean, dialect: Dialect): unknown[];
  reader(emit: ModelIO['emit']): Reader;
}

export interface Reader {
  /** Takes one event of a stream. Gives the progress that it made, in characters. */
  event(event: Loose): number;
  /** Takes a reply that was not streamed. */
  whole(body: Loose): void;
  /** `finished`: the model has stopped, though usage or an error may follow. `closed`: nothing will. */
  readonly state: 'open' | 'finished' | 'closed';
  reply(): Reply;
}

/** Thrown by a reader for an error that came under HTTP 200. */
export class ReportedError {
  readonly body: unknown;

  constructor(body: unknown) {
    this.body = body;
  }
}

/** A reply that the server itself marks as unfinished. Another try may finish it. */
export const unfinished = (why: string): ReportedError =>
  new ReportedError({ error: { code: 500, message: `The reply was not finished (${why}).` } });

/** Cloudflare Workers AI sends a token that reads as JSON unquoted: `{"content":25}`. */
export const asText = (value: Loose): Loose =>
  typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;

export function tokensOf(usage: Loose, cached = 0): Tokens | undefined {
  const counted = usage?.prompt_tokens ?? usage?.input_tokens;
  if (typeof counted !== 'number') return;
  const details = usage.prompt_tokens_details ?? usage.input_tokens_details;
  const cachedTokens =
    details?.cached_tokens ??
    usage.prompt_cache_hit_tokens ??
    usage.cached_tokens ??
    usage.cache_read_input_tokens ??
    cached;
  // Gateways that pass on Anthropic's counts leave the cached tokens out of the input.
  const inputTokens = cachedTokens > counted ? counted + cachedTokens : counted;
  return {
    inputTokens,
    // Some servers count reasoning only in the total.
    outputTokens: Math.max(
      usage.completion_tokens ?? usage.output_tokens ?? 0,
      (usage.total_tokens ?? 0) - inputTokens,
    ),
    cachedTokens,
  };
}

export class WireError extends ModelError {
  /** Whether the same request can succeed later. */
  declare passing?: boolean;
  /** Whether a request in another dialect might. */
  declare adaptable?: boolean;
  /** The wait that the server asked for, in milliseconds. */
  declare wait?: number;
  /** The server's whole answer, less credentials and any echo of the request. */
  declare complaint: string;
}

/** Nine alphanumerics is the one form of id that every server takes. A hash keeps a call and its result paired. */
export function wireId(id: string, { shortIds }: Dialect): string {
  if (!shortIds || /^[a-zA-Z0-9]{9}$/.test(id)) return id;
  let hash = 0;
  for (let i = 0; i < id.length; i++) hash = (hash * 67 + id.charCodeAt(i)) % 101_559_956_668_379;
  return hash.toString(36).padStart(9, '0');
}
