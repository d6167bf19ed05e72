import type { ChildOptions, Definition } from './definition.ts';
import type { ErrorCode } from './errors.ts';
import type { Answer, Args, Done, Ending, Fact, Failed, LiveEvent, Paused, Source, StoredEvent } from './events.ts';
import type { Input } from './input.ts';
import type { Journal } from './journal.ts';
import type { Message } from './messages.ts';
import type { ModelRequest, Reply } from './model.ts';
import type { State } from './state.ts';
import type { Tool } from './tool.ts';
import type { Tree } from './tree.ts';

/**
 * Everything beyond the bare loop is a plugin. The first in a list is outermost: its wrappers run first, and its
 * `decide` has the last word. `Own` is its state, which each agent instance has afresh and a resume rebuilds.
 */
// biome-ignore lint/suspicious/noExplicitAny: a list holds plugins of many state types
export interface Plugin<Own = any> {
  /** For error messages. */
  name?: string;
  // biome-ignore lint/suspicious/noExplicitAny: as in Tool
  tools?: readonly Tool<any, Own>[];
  instructions?: string;
  /** Tool names that must exist, in the agent or below it. */
  requires?: readonly string[];
  /** With `false`, it stays with the agent that lists it. Otherwise its hooks apply to every descendant. */
  inherit?: boolean;
  initial?: Own;
  /** Pure. Sees each stored event of its own agent. */
  reduce?(own: Own, event: StoredEvent): Own;
  /** Pure. Asked whenever no calls are open; returning nothing keeps the step. */
  decide?(step: Step, view: View<Own>): Awaitable<Step | undefined>;
  wrapAgent?(next: () => Promise<Ending>, ctx: Context<Own>): Awaitable<Ending | Halt>;
  wrapModel?(request: ModelRequest, next: Next<ModelRequest, Reply>, ctx: Context<Own>): Awaitable<Reply | Halt>;
  /** Sees only calls with valid arguments. What it passes on is validated again. A throw becomes an error result. */
  wrapTool?(call: Call, next: Next<Call, ToolResult>, ctx: Context<Own>): Awaitable<ToolResult | Halt>;
}

type Awaitable<T> = T | Promise<T>;

export type Next<In, Out> = (input: In) => Promise<Out | Halt>;

export type Step =
  | { type: 'model' }
  | { type: 'finish'; answer: string }
  | { type: 'fail'; code: ErrorCode; message: string }
  /** Adds a note to the history; then the plugins decide again. */
  | { type: 'note'; kind: string; text: string };

export interface Call {
  readonly name: string;
  readonly args: Args;
}

export interface ToolResult {
  readonly content: string;
  readonly isError?: boolean;
  /** What the tool threw, for wrappers to log. Never stored, and never shown to the model. */
  readonly cause?: unknown;
}

/**
 * Stops the whole tree and leaves the current call open. It is returned, since a thrown one would end up in
 * somebody's `catch`: whoever gets one from `next`, `pause` or `spawn` returns it in turn. If it is dropped, the
 * tree stops all the same.
 */
export class Halt {
  readonly ending: Paused | Failed;

  constructor(ending: Paused | Failed) {
    this.ending = ending;
  }
}

export interface View<Own = unknown> extends Source {
  readonly own: Own;
  readonly agent: Definition;
  /** The whole history, untouched by compaction. */
  readonly messages: readonly Message[];
  readonly plainReply: State['plainReply'];
  /** One object for all the agents of a run. */
  readonly tree: Pick<Tree, 'usage' | 'spawned'>;
}

export interface Context<Own = unknown> extends View<Own> {
  /** This place in the tree: unique, and the same after a resume. In a tool it is the `callId`, fit for an idempotency key. */
  readonly id: string;
  /** The `id` of the place that spawned this agent. */
  readonly parentCall: string | undefined;
  readonly signal: AbortSignal;
  readonly journal: Journal;
  /** The answer to this hook's or tool's own pause, if it was given for these very arguments. An edit is already applied. */
  readonly answer: Answer | undefined;
  /** Stores an event, for reducers and listeners. It is folded at once, and durable when the promise resolves. */
  record(event: Fact): Promise<void>;
  /** Tells listeners, and stores nothing. */
  emit(event: LiveEvent): void;
  /** In a call, asks a person about it; on resume the call is made again, with `answer`. Elsewhere, just pauses. */
  pause(): Halt;
  /** Pauses a call that passes `filter` and has no `answer`. If an inner hook changes the call, it is judged again. */
  pauseIf(filter: (call: Call) => boolean | Promise<boolean>): Promise<Halt | undefined>;
  /** Runs a sub-agent with a fresh history, or continues the one that this place had spawned before a resume. */
  spawn(options: ChildOptions, input: Input): Promise<Done | Failed | Halt>;
}
