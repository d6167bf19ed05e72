import type { ChildOptions, JsonSchema, Model, StandardSchema, Validator } from './core/index.ts';
import { checkOptions, type OptionTypes } from './core/options.ts';
import { checkName } from './core/tool.ts';
import type { Limits } from './plugins/limits.ts';
import { en, type Prompts } from './plugins/prompts/en.ts';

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
  /** In milliseconds. */
  toolTimeout?: number;
  /** For the whole tree. */
  limits?: Partial<Limits>;
  language?: 'en' | 'zh';
  /** Replaces any of the built-in strings. */
  prompts?: Partial<Prompts>;
  /** Checks JSON Schemas in place of ajv. */
  validator?: Validator;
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
  requires: 'array',
  inherit: 'boolean',
  initial: 'object|array|null|string|number|boolean',
  reduce: 'function',
  decide: 'function',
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
  const { model, name, language = 'en', todos, offload, limits, prompts, plugins = [] } = options;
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
      Object.fromEntries(Object.entries(en).map(([key, text]) => [key, typeof text])),
    );
  for (const plugin of plugins) {
    if (plugin instanceof Promise) throw new TypeError(`${owner}: a plugin is a promise. Await it first.`);
    checkOptions<object>('A plugin', plugin, PLUGIN, 'plugins: [approval({ tools }), { name, wrapTool }].');
    if (plugin.reduce?.constructor.name === 'AsyncFunction') throw new TypeError("A plugin's reduce cannot be async.");
  }
}
