// The preset: from options to a definition, with planning, delegation and the guards switched on.

import type { Definition } from './core/definition.ts';
import { type ChildOptions, Failure, type Model, type Plugin, Schema } from './core/index.ts';
import { Registry } from './core/tool.ts';
import { type AgentOptions, checkAgentOptions, type SubagentOptions } from './options.ts';
import { compaction } from './plugins/compaction.ts';
import { finalAnswer } from './plugins/final-answer.ts';
import { guidance } from './plugins/guidance/index.ts';
import { gate, limits } from './plugins/limits.ts';
import { loopGuard } from './plugins/loop-guard.ts';
import { offload } from './plugins/offload.ts';
import { output } from './plugins/output.ts';
import { en, type Prompts } from './plugins/prompts/en.ts';
import { zh } from './plugins/prompts/zh.ts';
import { refusals } from './plugins/refusals.ts';
import { task } from './plugins/task.ts';
import { todos } from './plugins/todos.ts';

type Options = Partial<AgentOptions & SubagentOptions>;

/** What a sub-agent takes from its parent, unless it sets its own. */
type Inherited = Pick<Options, 'model' | 'maxSteps' | 'toolTimeout' | 'language' | 'prompts' | 'validator'> & {
  /** The user's plugins. Their hooks apply to every descendant. */
  hooks: readonly Plugin[];
  /** One of each serves the whole tree. */
  bounds: readonly [limits: Plugin, gate: Plugin];
};

export interface Preset extends Definition {
  readonly subagents: readonly SubagentOptions[];
  readonly output: Schema | undefined;
  /** The user's plugins that this agent did not inherit. */
  readonly introduced: readonly Plugin[];
  child(options: ChildOptions): Preset;
}

export function define(given: Options, parent?: Inherited): Preset {
  checkAgentOptions(given, !parent);
  const { hooks = [], bounds = [limits(given.limits), gate(given.limits)] as const, ...defaults } = parent ?? {};
  const options: Options = { ...defaults, ...defined(given) };
  const { name = 'main', tools = [], maxSteps = 100, toolTimeout = 600_000, language, validator } = options;
  const model = options.model as Model;
  const prompts = promptsFor(options);
  const subagents = subagentsOf(options, prompts, !parent);
  const schema = options.output && new Schema(options.output, validator, toolTimeout);

  const listed = options.plugins ?? [];
  const userPlugins = [...new Set([...hooks, ...listed])];
  const hasTools = tools.length + subagents.length > 0 || listed.some((plugin) => plugin.tools?.length);
  const spare = options.generalPurpose || subagents[0] === options.subagents?.[0] ? undefined : subagents[0]?.name;
  const plugins = [
    refusals(prompts),
    options.compaction !== false && compaction(prompts),
    options.offload !== false && hasTools && offload(prompts, resultTokens(options)),
    guidance({ prompts, language, instructions: options.instructions, output: schema?.json, spare }),
    bounds[0],
    // Here, the user's wrappers see each request as it is sent, and each result whole.
    ...userPlugins,
    schema && output(schema, prompts),
    options.todos !== false && todos(prompts),
    subagents.length > 0 && task(subagents, prompts, options.taskDescription?.(subagents)),
    options.loopGuard !== false && loopGuard(prompts),
    options.finalAnswer !== false && finalAnswer(prompts),
    bounds[1],
  ].filter((plugin) => !!plugin);

  const registry = new Registry();
  const instructions = [options.instructions];
  for (const tool of tools) registry.add(tool, -1, validator, toolTimeout);
  for (const [index, plugin] of plugins.entries()) {
    // An inherited plugin brings only its hooks.
    if (hooks.includes(plugin) && !listed.includes(plugin)) continue;
    for (const tool of plugin.tools ?? []) registry.add(tool, index, validator, toolTimeout);
    instructions.push(plugin.instructions);
  }

  const heritage = {
    model,
    maxSteps,
    toolTimeout,
    language,
    prompts: options.prompts,
    validator,
    hooks: userPlugins.filter(isInherited),
    bounds,
  };
  const children = new WeakMap<object, Preset>();
  return {
    name,
    model,
    system: instructions.filter(Boolean).join('\n\n'),
    tools: registry,
    plugins,
    maxSteps,
    toolTimeout,
    prompts,
    subagents,
    output: schema,
    introduced: listed.filter((plugin) => !hooks.includes(plugin)),
    child(childOptions) {
      if (!children.has(childOptions)) children.set(childOptions, define(childOptions, heritage));
      return children.get(childOptions) as Preset;
    },
  };
}

const resultTokens = ({ offload, model }: Options): number =>
  (typeof offload === 'object' && offload.tokens) || Math.min(10_000, (model?.contextWindow ?? Infinity) / 4);

function promptsFor({ language, prompts, todos }: Options): Prompts {
  const planning = typeof todos === 'object' ? { planning: todos.systemPrompt, writeTodos: todos.toolDescription } : {};
  return { ...(language === 'zh' ? zh : en), ...defined(prompts ?? {}), ...defined(planning) };
}

/** A root has `general-purpose` by default. A sub-agent delegates only if it lists sub-agents of its own. */
function subagentsOf(options: Options, prompts: Prompts, isRoot: boolean): SubagentOptions[] {
  const { subagents = [], generalPurpose = isRoot || subagents.length > 0, output, limits, ...shared } = options;
  const names = subagents.map((subagent) => subagent?.name);
  for (const [index, name] of names.entries()) {
    if (names.indexOf(name) !== index) throw new TypeError(`Two sub-agents are named "${name}". Rename or remove one.`);
    if (!subagents[index]?.description)
      throw new TypeError(`Sub-agent ${name ?? index} needs a description. List its options, not a created agent.`);
  }
  if (!generalPurpose || names.includes('general-purpose')) return [...subagents];
  const plugins = shared.plugins?.filter(isInherited);
  return [{ ...shared, plugins, name: 'general-purpose', description: prompts.generalPurpose }, ...subagents];
}

const isInherited = ({ inherit }: Plugin): boolean => inherit !== false;

/** Defines every agent in the tree, so that bad options throw now. One that lists an ancestor is visited once. */
export function everyAgent(root: Preset): Preset[] {
  const seen = new Set<SubagentOptions>();
  const agents = [root];
  for (const agent of agents) {
    for (const options of agent.subagents)
      if (!seen.has(options) && seen.add(options)) agents.push(agent.child(options));
  }
  return agents;
}

/** A misspelt name in an approval would leave a tool unguarded. */
export function checkRequiredTools(agent: Preset): void {
  for (const { name, requires } of agent.introduced) {
    if (!requires?.length) continue;
    const known = new Set(everyAgent(agent).flatMap(({ tools }) => [...tools.byName.keys()]));
    const missing = requires.find((tool) => !known.has(tool));
    if (missing !== undefined)
      throw new TypeError(`Plugin "${name}" names "${missing}", but the tools are: ${[...known].join(', ')}.`);
  }
}

export async function compileSchemas(agents: readonly Preset[]): Promise<void> {
  for (const { name, tools, output } of agents) {
    await tools.compile();
    await output?.compile().catch((cause) => {
      throw Failure.from('config', cause, `The output schema of "${name}" cannot be used. `);
    });
  }
}

const defined = <T extends object>(options: T): Partial<T> =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;
