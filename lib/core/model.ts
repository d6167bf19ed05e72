// What goes to a model and comes back. Histories are plain Chat Completions messages, and a message never changes.

import type { JsonSchema } from './schema.ts';

export type Content = string | readonly { readonly type: string; readonly text?: string }[];

export interface ToolCall {
  readonly id: string;
  readonly type: 'function';
  readonly function: { readonly name: string; readonly arguments: string };
}

/** May also hold a provider's reasoning fields, under the provider's own names. */
export interface AssistantMessage {
  readonly role: 'assistant';
  readonly content?: Content | null;
  readonly tool_calls?: readonly ToolCall[];
}

export type Message =
  | { readonly role: 'system' | 'developer' | 'user'; readonly content: Content }
  | { readonly role: 'tool'; readonly tool_call_id: string; readonly content: Content }
  | AssistantMessage;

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

/** The events that only listeners get. */
export interface LiveEvents {
  text: { text: string };
  reasoning: { text: string };
  /** The model call starts over: drop the text and reasoning that it has streamed. */
  retry: { reason: string; delay: number };
  warning: { message: string };
}

export type OneOf<Events> = { [Type in keyof Events]: { type: Type } & Events[Type] }[keyof Events];
export type LiveEvent = OneOf<LiveEvents>;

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

/** What a message says to its reader: its text, less any reasoning. */
export function textOf({ role, content }: Message): string {
  const text =
    typeof content === 'string'
      ? content
      : (content ?? []).map((part) => (part.type === 'text' ? part.text : '')).join('');
  return role === 'assistant' ? withoutThinking(text) : text;
}

/** What models put around reasoning that arrives in the content: most, Gemma, Magistral, Seed and Kimi. */
export const THINKING_TAGS: readonly (readonly [open: string, close: string])[] = [
  ...['think', 'thinking', 'thought', 'seed:think'].map((tag) => [`<${tag}>`, `</${tag}>`] as const),
  ['<|channel>thought', '<channel|>'],
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
];

/** Only leading blocks are reasoning. Some chat templates open one in the prompt, so the first tag may be missing. */
function withoutThinking(text: string, isFirst = true): string {
  const lead = text.trimStart();
  const [open, close = '\n</think>\n'] = THINKING_TAGS.find(([tag]) => lead.startsWith(tag)) ?? [];
  const end = text.indexOf(close);
  if (!open && (end < 0 || !isFirst || text.lastIndexOf('<think>', end) >= 0)) return text;
  return end < 0 ? '' : withoutThinking(text.slice(end + close.length).trimStart(), false);
}

export const isSystem = ({ role }: Message): boolean => role === 'system' || role === 'developer';

export const callsOf = (message: Message): readonly ToolCall[] =>
  (message.role === 'assistant' && message.tool_calls) || [];

const NOTE = '<runtime-note>';

/** The runtime speaks in marked user messages, because many chat templates refuse a second system message. */
export const note = (text: string): Message => ({ role: 'user', content: `${NOTE}${text}</runtime-note>` });

/** Whether the user wrote this message. */
export const isRequest = (message: Message): boolean => message.role === 'user' && !textOf(message).startsWith(NOTE);
