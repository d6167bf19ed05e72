import {
  defineTool as bareTool,
  type ChildOptions,
  checkOptions,
  type JsonSchema,
  type Model,
  type RunOptions,
  type StandardSchema,
  type Tool,
} from '../core/index.ts';
import type { OptionTypes } from '../core/json.ts';
import { checkName } from '../core/plugin.ts';
import type { Limits } from '../plugins/limits.ts';
import { english, type Prompts } from './en.ts';

export interface AgentOptions<Output = unknown> extends Omit<ChildOptions, 'name'> {
  model: Model;
  /** `main` by default. */
  name?: string;
  subagents?: readonly SubagentOptions[];
  /** `false` removes the default sub-agent, which has this agent's instructions, model and tools. */
  generalPurpose?: boolean;
  /** Writes the description of the `task` tool. */
  taskDescription?: (subagents: readonly SubagentOptions[]) => string;
  /** `false` removes planning. */
  todos?: boolean | { systemPrompt?: string; toolDescription?: string };
  /** A schema for the final result, which is then `result.output`. */
  output?: JsonSchema | StandardSchema<Output>;
  compaction?: boolean;
  /** A result above `tokens` is kept out of the context. */
  offload?: boolean | { tokens?: number };
  loopGuard?: boolean;
  /** `false` takes any plain reply as the answer, even an empty, cut-off or refused one. */
  finalAnswer?: boolean;
  /** For the whole tree. */
  limits?: Partial<Limits>;
  language?: 'en' | 'zh';
  /** Replaces any of the built-in strings. */
  prompts?: Partial<Prompts>;
}

export interface SubagentOptions extends Omit<AgentOptions, 'model' | 'limits'> {
  name: string;
  /** Tells the parent's model what to hand to it. */
  description: string;
  model?: Model;
}

const SHARED: OptionTypes<Omit<AgentOptions, 'limits'>> = {
  model: 'function',
  name: 'string',
  instructions: 'string',
  tools: 'array',
  subagents: 'array',
  plugins: 'array',
  maxSteps: 'count',
  generalPurpose: 'boolean',
  taskDescription: 'function',
  todos: 'boolean|object',
  output: 'object|function',
  compaction: 'boolean',
  offload: 'boolean|object',
  loopGuard: 'boolean',
  finalAnswer: 'boolean',
  toolTimeout: 'count',
  language: 'string',
  prompts: 'object',
  validator: 'function',
};

const USAGE =
  '{ model: openai({ model, body: { temperature } }), tools, plugins, subagents: [{ name, description }] }.';

const PLUGIN = {
  name: 'string',
  tools: 'array',
  instructions: 'string',
  subagents: 'array',
  requires: 'array',
  inherit: 'boolean',
  initial: 'object|array|null|string|number|boolean',
  reduce: 'function',
  decide: 'function',
  report: 'function',
  wrapAgent: 'function',
  wrapModel: 'function',
  wrapTool: 'function',
};

export function checkAgentOptions(options: Partial<AgentOptions & SubagentOptions>, isRoot: boolean): void {
  const owner = isRoot ? 'createAgent' : `Sub-agent "${options?.name}"`;
  checkOptions<object>(
    owner,
    options,
    { ...SHARED, ...(isRoot ? { limits: 'object' } : { description: 'string' }) },
    USAGE,
  );
  const { model, name, language = 'en', todos, offload, limits, prompts, plugins = [], tools = [] } = options;
  checkName('An agent', isRoot ? (name ?? 'main') : name);
  if (isRoot && !model) throw new TypeError("createAgent needs a model, such as openai({ model: '…' }).");
  if (language !== 'en' && language !== 'zh')
    throw new TypeError(`${owner}: language is 'en' or 'zh', not "${language}".`);
  if (typeof todos === 'object') checkOptions('todos', todos, { systemPrompt: 'string', toolDescription: 'string' });
  if (typeof offload === 'object') checkOptions('offload', offload, { tokens: 'count' });
  if (limits) checkOptions('limits', limits, { depth: 'count', modelCalls: 'count', subagents: 'count' });
  if (prompts)
    checkOptions<object>(
      'prompts',
      prompts,
      Object.fromEntries(Object.entries(english()).map(([key, text]) => [key, typeof text])),
    );
  for (const plugin of plugins) {
    if (plugin instanceof Promise) throw new TypeError(`${owner}: a plugin is a promise. Await it first.`);
    checkOptions<object>('A plugin', plugin, PLUGIN, 'plugins: [approval({ tools }), { name, wrapTool }].');
    if (plugin.reduce?.constructor.name === 'AsyncFunction') throw new TypeError("A plugin's reduce cannot be async.");
  }
  for (const tool of tools.concat(plugins.flatMap(({ tools = [] }) => tools))) defineTool(tool);
}

const TOOL: OptionTypes<Tool> = {
  name: 'string',
  description: 'string',
  parameters: 'object|function',
  run: 'function',
  replayable: 'boolean',
  reads: 'string',
  writes: 'string',
  polls: 'boolean',
  pinned: 'boolean|function',
  timeout: 'count',
  validator: 'function',
};

/** The core's, but it also refuses a misspelt option. */
export const defineTool: typeof bareTool = (tool: Tool) => {
  const usage = 'defineTool({ name, description, parameters, run }). Plugins, such as approval(…), go in plugins.';
  checkOptions(tool?.name ? `Tool "${tool.name}"` : 'A tool', tool, TOOL, usage);
  if (/Generator/.test(tool.run?.constructor.name))
    throw new TypeError(`Tool "${tool.name}" must return its result, not yield it.`);
  return bareTool(tool);
};

const RUN = { signal: 'object', onEvent: 'function', journal: 'object', stopAt: 'number|object' };

export function checkRun(options: RunOptions, resumes: boolean): void {
  const usage = 'run(textOrMessages, { journal: fileJournal(path) }), or resume({ journal }).';
  checkOptions(
    resumes ? 'resume' : 'run',
    options,
    resumes ? ({ ...RUN, answers: 'object' } as typeof RUN) : RUN,
    usage,
  );
  // A number this small is a duration, and would pause the run at once.
  const time = Number(options.stopAt ?? 0);
  if (!(time < 1000 || time > 1e11)) throw new TypeError('stopAt is a time: a Date, or Date.now() + milliseconds.');
}
