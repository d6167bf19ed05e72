// The edge of the core: options come in and become definitions, and endings go out as results, errors and streams.

import { type AgentEvent, type Ask, coded, type ErrorCode, Failure, failed, messageOf } from './events.ts';
import type { Journal } from './journal.ts';
import { copyJson, isObject, isPlain } from './json.ts';
import type { Message, Model } from './model.ts';
import {
  type ChildOptions,
  type CorePrompts,
  corePrompts,
  type Definition,
  defineTool,
  type Input,
  type Tool,
} from './plugin.ts';
import { createRun, type Host, historyOf, type ResumeOptions, type RunOptions } from './run.ts';
import { checkerOf, type Mend } from './schema.ts';
import type { Usage } from './state.ts';
import { streamOf } from './stream.ts';

export interface LoopOptions extends Partial<ChildOptions> {
  model: Model;
}

/** What a preset may add to the bare loop, for every agent in the tree. */
export interface Preset extends Partial<Pick<Host, 'estimate'>> {
  /** Makes a caller's history valid. */
  repair?(messages: Message[], prompts: CorePrompts): Promise<Message[]>;
  /** Gives options that replace an agent's own, such as its plugins with others around them. */
  complete?(options: ChildOptions, given: Partial<ChildOptions>, parent?: ChildOptions): Partial<ChildOptions>;
  checkRun?(options: RunOptions, resumes: boolean): void;
  mend?: Mend;
}

export interface Loop<Output = unknown> {
  /** Resolves with an answer or a pause. Anything else rejects with a `RunError`. */
  run(input: Input, options?: RunOptions): Promise<Result<Output>>;
  /** Continues from a journal, after a pause, a failure or a crash. */
  resume(options: ResumeOptions): Promise<Result<Output>>;
  /** `run` or `resume`, as events. */
  stream(input: Input, options?: RunOptions): RunStream<Output>;
  stream(resume: ResumeOptions): RunStream<Output>;
}

/** Each loop gets every event, and a failed run throws from it after the last. Leaving all loops aborts the run. */
export interface RunStream<Output = unknown> extends AsyncIterable<AgentEvent> {
  readonly result: Promise<Result<Output>>;
  /** Adds a user message before the root agent's next step. Throws if the run has ended. */
  send(text: string): void;
}

/** The root agent's work so far. A plugin that has a `report` adds its fields by declaration merging. */
export interface Progress {
  /** Always valid to send on: a call that is still open has a stand-in result. */
  messages: Message[];
  /** For the whole tree, in this user turn. */
  usage: Usage;
  journal: Journal;
}

export type Result<Output = unknown> = Progress &
  (
    | { status: 'done'; answer: string; output: Output; asks?: undefined }
    | { status: 'paused'; asks: Ask[]; answer?: undefined; output?: undefined }
  );

/** How a run ends if not with an answer or a pause. Resume it from `partial.journal`. */
export class RunError extends Error {
  override name = 'RunError';
  readonly code: ErrorCode;
  declare readonly partial: Progress;

  constructor(code: ErrorCode, message: string, partial: Progress, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    // Not enumerable, or an uncaught error would print the whole conversation below its message.
    Object.defineProperty(this, 'partial', { value: partial });
  }
}

/** An agent holds no conversation, so one can serve any number of runs at once. Bad options throw here. */
export function createLoop<Output = unknown>(options: LoopOptions, preset: Preset = {}): Loop<Output> {
  const agent = define(options, preset);
  const agents = everyAgent(agent);
  const host: Host = {
    agent,
    folds: new WeakMap(),
    messagesOf: (input, prompts) =>
      (Array.isArray(input) && preset.repair?.(messagesOf(input), prompts)) || messagesOf(input),
    estimate: preset.estimate ?? ((request, reply) => Math.ceil(JSON.stringify([request, reply]).length / 4)),
  };
  for (const { plugins } of agents) {
    // A misspelt name in an approval would leave a tool unguarded.
    for (const plugin of plugins.filter((plugin) => plugin.requires?.length)) {
      const [first] = agents.filter((other) => other.plugins.includes(plugin)) as [Definition];
      const known = new Set(everyAgent(first).flatMap(({ tools }) => [...tools.byName.keys()]));
      const missing = plugin.requires?.find((tool) => !known.has(tool));
      if (missing)
        throw new TypeError(`Plugin "${plugin.name}" names "${missing}", but the tools are: ${[...known].join(', ')}.`);
    }
  }

  /** Not at creation, since `deeploop compile` loads an agent before its validator has been written. */
  function compile(): void {
    for (const [name, { schema }] of agents.flatMap(({ tools }) => [...tools.byName])) {
      try {
        schema.compile();
        if ((schema.json.type ?? 'object') !== 'object') throw new Error("They must be of type: 'object'.");
      } catch (cause) {
        throw coded('config', cause, `The parameters of tool "${name}" cannot be used. `);
      }
    }
    agents.length = 0;
  }

  function begin(start: { input: Input } | ResumeOptions, options: RunOptions, onEvent = options?.onEvent) {
    preset.checkRun?.(options, start === options);
    if (start === options && !options.journal) throw new TypeError('resume needs the journal of the run to continue.');
    const run = createRun(host, { ...options, onEvent });
    return { ...run, result: run.execute(start, compile).then((end) => resultOf<Output>(agent, end)) };
  }

  return {
    run: async (input, options = {}) => begin({ input }, options).result,
    resume: async (options) => begin(options, options).result,
    stream(first: Input | ResumeOptions, second: RunOptions = {}) {
      const resume = isObject(first) ? (first as unknown as ResumeOptions) : undefined;
      const options = resume ?? second;
      return streamOf((push) =>
        begin(resume ?? { input: first as Input }, options, (event) => {
          push(event);
          return options.onEvent?.(event);
        }),
      );
    },
  };
}

function messagesOf(input: Input): Message[] {
  if (typeof input === 'string' && input.trim()) return [{ role: 'user', content: input }];
  if (Array.isArray(input) && input.some((message) => message?.role === 'user')) return copyJson(input);
  throw new Failure('config', "The input must be a text, or Chat Completions messages with one of role 'user'.");
}

const NO_PARAMETERS = { type: 'object', properties: {} };

function define(given: Partial<ChildOptions>, preset: Preset, parent?: ChildOptions): Definition {
  const { model, maxSteps = 100, toolTimeout = 600_000, validator, prompts } = parent ?? {};
  const listed = given?.plugins ?? [];
  const hooks = parent?.plugins?.filter(({ inherit }) => inherit !== false) ?? [];
  const defined = Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== undefined));
  const options = {
    name: 'main',
    model,
    maxSteps,
    toolTimeout,
    validator,
    prompts,
    ...defined,
    plugins: [...new Set(hooks.concat(listed))],
  };
  const full = { ...options, ...preset.complete?.(options, given, parent) } as Required<ChildOptions>;
  if (typeof full.model !== 'function') throw new TypeError('An agent needs a model.');

  const tools: Definition['tools'] = { byName: new Map(), specs: [] };
  function register(tool: Tool, owner: number): void {
    const {
      name,
      description = '',
      parameters,
      timeout = full.toolTimeout,
      validator = full.validator,
    } = defineTool(tool);
    if (tools.byName.has(name)) throw new TypeError(`Two tools are named "${name}". Rename or remove one.`);
    try {
      const schema = checkerOf(parameters ?? NO_PARAMETERS, {
        validator: parameters ? validator : () => () => [],
        mend: preset.mend,
        timeout,
      });
      tools.byName.set(name, { tool, schema, owner });
      tools.specs.push({ name, description, parameters: schema.json });
    } catch (cause) {
      throw new TypeError(`Tool "${name}": ${messageOf(cause)}`, { cause });
    }
  }
  const instructions = [full.instructions];
  for (const tool of full.tools ?? []) register(tool, -1);
  for (const [index, plugin] of full.plugins.entries()) {
    // An inherited plugin brings only its hooks.
    if (hooks.includes(plugin) && !listed.includes(plugin)) continue;
    for (const tool of plugin.tools ?? []) register(tool, index);
    instructions.push(plugin.instructions ?? '');
  }

  const children = new WeakMap<object, Definition>();
  return {
    ...full,
    options,
    tools,
    system: instructions.filter(Boolean).join('\n\n'),
    prompts: { ...corePrompts, ...full.prompts },
    child(childOptions) {
      if (!children.has(childOptions)) children.set(childOptions, define(childOptions, preset, options));
      return children.get(childOptions) as Definition;
    },
  };
}

/** Defines every agent in the tree. One that lists an ancestor is visited once. */
function everyAgent(root: Definition): Definition[] {
  const seen = new Set<ChildOptions>();
  const agents = [root];
  for (const agent of agents) {
    for (const options of agent.plugins.flatMap(({ subagents = [] }) => subagents))
      if (!seen.has(options) && seen.add(options)) agents.push(agent.child(options));
  }
  return agents;
}

/** Past this length a list is copied when it is first read, so that one more turn does not cost all the earlier ones. */
const LONG_LIST = 100;

async function resultOf<Output>(agent: Definition, end: Awaited<ReturnType<ReturnType<typeof createRun>['execute']>>) {
  const { root, tree, journal } = end;
  let { ending } = end;
  const progress = { messages: root ? historyOf(root.state, agent.prompts) : [], usage: tree.usage, journal };
  for (const [index, plugin] of agent.plugins.entries()) {
    try {
      if (plugin.report) Object.assign(progress, await plugin.report(root ? root.own[index] : plugin.initial, ending));
    } catch (error) {
      ending = failed(error);
    }
  }
  end.cacheFold();
  const result = ending.status === 'failed' ? progress : { ...ending, ...progress };
  // The journal holds the originals, so the caller gets copies.
  for (const [key, list] of Object.entries(result)) {
    if (!isPlain(list) || key === 'output' || key === 'journal') continue;
    const set = (value: unknown) => Object.defineProperty(result, key, { value, writable: true }) && value;
    if (Number(list.length) > LONG_LIST) Object.defineProperty(result, key, { get: () => set(copyJson(list)), set });
    else set(copyJson(list));
  }
  if (ending.status !== 'failed') return result as Result<Output>;
  throw new RunError(
    ending.code,
    ending.message,
    result as Progress,
    ending.cause === undefined ? {} : { cause: ending.cause },
  );
}
