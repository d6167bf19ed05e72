// What can happen in a run, and how an agent can end.

import { isObject, toText } from './json.ts';
import type { AssistantMessage, LiveEvent, Message, OneOf, Reply, Tokens } from './model.ts';

/** The events that a journal keeps, by type. A plugin that records its own adds them by declaration merging. */
export interface StoredEvents {
  /** A user's turn, or a sub-agent's task. A whole history `replaces` the one before. `by` names the spawner. */
  input: { messages: readonly Message[]; replaces?: boolean; by?: string };
  /** Also on each resume. `parentCall` is the `callId` that spawned this agent. */
  'agent.started': { parentCall?: string };
  'agent.finished': Ending;
  /** One model call. If the server reported no `tokens`, there is an `estimate` of their sum. */
  usage: { tokens?: Tokens; estimate?: number };
  /** `calls` runs parallel to `message.tool_calls`. A call with a `fault` is answered with it, and never run. */
  reply: Pick<Reply, 'stopped' | 'origin'> & {
    message: AssistantMessage;
    calls: readonly { callId: string; fault?: string }[];
  };
  /** The runtime tells the model something. `kind` lets a plugin recognise its own notes. */
  note: { kind: string; text: string };
  'tool.started': { callId: string; name: string; args: Args };
  'tool.finished': { callId: string; name: string; content: string; isError?: boolean };
  /** The tool returned a `Halt`, so it expects to be run again. */
  'tool.halted': { callId: string };
  /** `by` names the asker. `settled` is what the schema made of the arguments, before any hook changed them. */
  asked: { id: string; callId: string; name: string; args: Args; by?: string; settled?: Args };
  answered: { id: string; callId: string; answer: Answer };
  /** Steering: `sent` puts a text in the inbox, and `delivered` moves the inbox into the history. */
  sent: { text: string };
  delivered: object;
}

/** An event before the run adds its source. */
export type Fact = OneOf<StoredEvents>;

export interface Source {
  /** Agent names from the root, as `['main', 'coder']`. */
  path: readonly string[];
  /** Tells apart two instances of one sub-agent. The same after a resume. */
  agentId: string;
}

export type StoredEvent = Fact & Source;
export type AgentEvent = (Fact | LiveEvent) & Source;

export type Args = Record<string, unknown>;

/** A call that waits for a person. Its `id` is the call's, with a number added if the call asks again. */
export interface Ask {
  id: string;
  path: readonly string[];
  tool: string;
  args: Args;
}

export type Answer =
  { decision: 'approve' } | { decision: 'edit'; args: Args } | { decision: 'reject'; message?: string };

export type Done = { status: 'done'; answer: string };
export type Paused = { status: 'paused'; asks: readonly Ask[] };
/** `lastText` is the last thing that the model said. `cause` is never stored. */
export type Failed = { status: 'failed'; code: ErrorCode; message: string; lastText?: string; cause?: unknown };
export type Ending = Done | Paused | Failed;

export type ErrorCode =
  | 'model' // the endpoint failed, and retrying did not or could not help
  | 'max_steps'
  | 'loop'
  | 'budget'
  | 'no_answer'
  | 'unverified' // the work kept failing the check of verify()
  | 'truncated'
  | 'refused'
  | 'aborted'
  | 'journal'
  | 'limit' // only for a sub-agent
  | 'config' // a malformed schema, input or answer
  | 'plugin'; // a hook threw

/** A failed ending in the form that a hook or a tool can throw. */
export class Failure extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Gives a code to an error that has none. */
export const coded = (code: ErrorCode, cause: unknown, prefix = ''): Failure =>
  cause instanceof Failure ? cause : new Failure(code, prefix + messageOf(cause), { cause });

/** The ending that a thrown error causes. */
export function failed(error: unknown): Failed {
  const { code, message, cause } = coded('plugin', error, 'A plugin threw: ');
  return { status: 'failed', code, message, cause };
}

/** The message of whatever was thrown, Error or not. Never a stack trace. */
export function messageOf(thrown: unknown): string {
  if (isObject(thrown) && typeof thrown.message === 'string')
    return thrown.message || String(thrown.code ?? thrown.name);
  try {
    return toText(thrown) || String(thrown);
  } catch {
    return 'an object that has no message';
  }
}
