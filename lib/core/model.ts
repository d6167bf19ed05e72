import type { LiveEvent } from './events.ts';
import type { AssistantMessage, Message } from './messages.ts';
import type { JsonSchema } from './schema.ts';

/** A model is a function from a request to one reply. It does its own retrying, and stops when `signal` aborts. */
export interface Model {
  (request: ModelRequest, io: ModelIO): Promise<Reply>;
  readonly id?: string;
  /** In tokens. Lets compaction act before the server has to refuse. */
  readonly contextWindow?: number;
  /** Whether its server holds each reply to a schema, so that a request's `guide` is binding. */
  readonly guided?: boolean;
}

export interface ModelRequest {
  readonly system: string;
  readonly messages: readonly Message[];
  readonly tools: readonly ToolSpec[];
  /** The endpoint that made each reply, so that its reasoning goes back there and nowhere else. */
  readonly origins?: ReadonlyMap<Message, string>;
  /** Marks a request that is not a turn of the conversation, such as a summary. Its text is not streamed. */
  readonly aside?: boolean;
  /** Asks for a guided reply, even of a model that is not `guided` yet. A model that cannot give one ignores it. */
  readonly guide?: Guide;
  /** Gets the request as it leaves, after every hook and any wait. A throw stops it. Add one with `whenSent`. */
  readonly onSend?: (request: ModelRequest) => void;
}

export const whenSent = (request: ModelRequest, listener: (sent: ModelRequest) => void): ModelRequest => ({
  ...request,
  onSend(sent) {
    request.onSend?.(sent);
    listener(sent);
  },
});

/** What the next reply may be. The model is still shown all of the request's `tools`, so its prompt cache holds. */
export interface Guide {
  /** The calls that are open to it, with parameters as narrow as you like. All of the request's by default. */
  readonly tools?: readonly ToolSpec[];
  /** `false` forbids the answer. With a schema, the answer is the JSON of such a value. */
  readonly answer?: JsonSchema | false;
}

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonSchema;
}

export interface ModelIO {
  readonly signal: AbortSignal;
  /** Absent when nobody listens. */
  readonly emit?: (event: LiveEvent) => void;
}

export interface Reply {
  /** Call ids and arguments may be as the model wrote them: the core checks both. */
  readonly message: AssistantMessage;
  /** Absent when the model ended the reply itself. */
  readonly stopped?: 'truncated' | 'refused';
  readonly usage?: Tokens;
  readonly origin?: string;
}

export interface Tokens {
  inputTokens: number;
  outputTokens: number;
  /** The part of `inputTokens` that was read from the provider's cache. */
  cachedTokens: number;
}

export type ModelErrorKind =
  | 'overflow'
  | 'rate_limit'
  | 'billing'
  | 'auth'
  | 'refused'
  | 'bad_tool_call'
  | 'bad_request'
  | 'bad_reply'
  | 'server'
  | 'network';

/** What a model throws. Compaction answers `overflow`; otherwise it is the `cause` of the run's error. */
export class ModelError extends Error {
  override name = 'ModelError';
  readonly kind: ModelErrorKind;
  readonly status: number | undefined;

  constructor(kind: ModelErrorKind, message: string, status?: number) {
    super(message);
    this.kind = kind;
    this.status = status;
  }
}
