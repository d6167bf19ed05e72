// What users write: agents' options, tools and plugins. And what their code is given when it runs.

import type { Answer, Args, Done, Ending, ErrorCode, Fact, Failed, Paused, Source, StoredEvent } from './events.ts';
import type { Journal } from './journal.ts';
import type { LiveEvent, Message, Model, ModelRequest, Reply, ToolSpec } from './model.ts';
import type { Checker, FromSchema, JsonSchema, Open, StandardSchema, Validator } from './schema.ts';
import { NAME, type State, type Tree } from './state.ts';

export type Input = string | readonly Message[];

/** A sub-agent takes what it leaves out from its parent, except for instructions and tools. */
export interface ChildOptions {
  name: string;
  instructions?: string;
  model?: Model;
  tools?: readonly Tool[];
  plugins?: readonly Plugin[];
  /** Model calls for each agent, in one run or resume. */
  maxSteps?: number;
  /** In milliseconds. */
  toolTimeout?: number;
  /** Checks arguments against a JSON Schema. */
  validator?: Validator;
  prompts?: Partial<CorePrompts>;
}

/** An agent as the loop sees it, with no defaults left to apply. */
export interface Definition extends Required<Pick<ChildOptions, 'name' | 'model' | 'maxSteps' | 'toolTimeout'>> {
  /** As they were given, with the plugins that it inherits. */
  readonly options: ChildOptions;
  readonly system: string;
  /** A tool's `owner` is the index of the plugin that brought it, whose state it sees. */
  readonly tools: { byName: Map<string, { tool: Tool; schema: Checker; owner: number }>; specs: ToolSpec[] };
  /** Outermost first. */
  readonly plugins: readonly Plugin[];
  readonly prompts: CorePrompts;
  child(options: ChildOptions): Definition;
}

/** What the core itself says to a model, all of it in tool results. */
export type CorePrompts = typeof corePrompts;

export const corePrompts = {
  unknownTool: (name: string, known: string[]) =>
    `There is no tool "${name}". The tools are: ${known.join(', ') || 'none'}.`,
  brokenCall: (text: string) => `The arguments were not a valid JSON object, so nothing ran. You sent: ${text}`,
  cutOffCall: 'The output limit cut off the arguments, so nothing ran. Send less in one call.',
  invalidArguments: (problem: string) => `Invalid arguments: ${problem}`,
  emptyResult: '(no output)',
  unshowable: (reason: string) => `The call ran, but its result cannot be shown: ${reason}`,
  timedOut: (seconds: number) => `The call timed out after ${seconds} s. Its outcome is unknown.`,
  interrupted: 'The call was interrupted and its outcome is unknown. Check before you repeat it.',
  notRun: 'The call was interrupted before it ran.',
  rejected: (message: string) => `The user rejected this call, so it did not run. ${message}`.trim(),
  edited: (args: string) => `[The user changed the arguments to ${args}]`,
};

export interface Tool<Args = Open, Own = Open> {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description?: string;
  /** Leave it out for a tool that takes no arguments. */
  parameters?: JsonSchema | StandardSchema;
  /** A string goes to the model as it is, any other value as JSON, and a throw as an error result. */
  run(args: Args, ctx: Context<Own>): unknown;
  /** Safe to run again when a crash left its outcome unknown. */
  replayable?: boolean;
  /** Names what it reads or changes, such as `'files'`. A turn's calls on one name keep their order if one `writes`. */
  reads?: string;
  writes?: string;
  /** It is meant to be called until something is ready, so its repeats are no loop. */
  polls?: boolean;
  /** Its results are instructions, which a summary of the history must keep word for word. */
  pinned?: boolean | ((args: Open) => boolean);
  /** In milliseconds; overrides the agent's `toolTimeout`. With `Infinity`, the tool must honour its signal. */
  timeout?: number;
  /** Overrides the agent's `validator`. */
  validator?: Validator;
}

/** Checks a tool, and infers the type of its arguments from a Standard Schema or a literal JSON Schema. */
export function defineTool<Args>(tool: Tool<Args> & { parameters: StandardSchema<Args> }): Tool<Args>;
export function defineTool<const S extends { type: 'object' }>(
  tool: Omit<Tool<FromSchema<S>>, 'parameters'> & { parameters: S },
): Tool<FromSchema<S>>;
export function defineTool<Args = Open>(tool: Tool<Args>): Tool<Args>;
export function defineTool(tool: Tool): Tool {
  checkName('A tool', tool.name);
  if (!tool.run) throw new TypeError(`Tool "${tool.name}" needs a run function.`);
  return tool;
}

export function checkName(owner: string, name: unknown): void {
  if (typeof name === 'string' && NAME.test(name)) return;
  throw new TypeError(`${owner} needs a name of 1 to 64 letters, digits, _ or -, not ${JSON.stringify(name)}.`);
}

/**
 * Everything beyond the bare loop is a plugin. The first in a list is outermost: its wrappers run first, and its
 * `decide` has the last word. `Own` is its state, which each agent instance has afresh and a resume rebuilds.
 */
export interface Plugin<Own = Open> {
  /** For error messages. */
  name?: string;
  tools?: readonly Tool<Open, Own>[];
  instructions?: string;
  /** The sub-agents that it may spawn, so that their options are checked at creation. */
  subagents?: readonly ChildOptions[];
  /** Tool names that must exist, in the agent or below it. */
  requires?: readonly string[];
  /** With `false`, it stays with the agent that lists it. Otherwise its hooks apply to every descendant. */
  inherit?: boolean;
  initial?: Own;
  /** Pure. Sees each stored event of its own agent. */
  reduce?(own: Own, event: StoredEvent): Own;
  /** Pure. Asked whenever no calls are open; returning nothing keeps the step. */
  decide?(step: Step, view: View<Own>): Awaitable<Step | undefined>;
  /** Gives fields for the result of a run whose root agent has this plugin. */
  report?(own: Own, ending: Ending): Awaitable<object | undefined>;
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
 * An ending in the form that hooks and tools pass on. It stops the whole tree, and leaves the current call open.
 * It is returned, since a thrown one would end up in somebody's `catch`. If it is dropped, the tree stops all the same.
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
