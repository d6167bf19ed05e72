// The preset: `createLoop`, with planning, delegation and the guards switched on for every agent in the tree.

import { checkerOf, createLoop, type JsonSchema, type Loop, type Plugin } from '../core/index.ts';
import { ajv } from '../plugins/ajv.ts';
import { compaction } from '../plugins/compaction/index.ts';
import { finalAnswer } from '../plugins/final-answer.ts';
import { guidance } from '../plugins/guidance/index.ts';
import { gate, limits } from '../plugins/limits.ts';
import { loopGuard } from '../plugins/loop-guard.ts';
import { offload } from '../plugins/offload.ts';
import { output } from '../plugins/output.ts';
import { refusals } from '../plugins/refusals.ts';
import { GENERAL, task } from '../plugins/task.ts';
import { historyTokens, requestTokens } from '../plugins/text.ts';
import { todos } from '../plugins/todos.ts';
import { english, type Prompts } from './en.ts';
import { type AgentOptions, checkAgentOptions, checkRun, type SubagentOptions } from './options.ts';
import { compiling, type Listed, mend } from './schemas.ts';
import { zh } from './zh.ts';

export interface Agent<Output = unknown> extends Loop<Output> {
  /** The JSON Schemas in the tree that need a validator, for `deeploop compile`. */
  readonly schemas: readonly object[];
}

type Options = Partial<AgentOptions & SubagentOptions>;

/** An agent holds no conversation, so one can serve any number of runs at once. Bad options throw here. */
export function createAgent<Output = unknown>(root: AgentOptions<Output>): Agent<Output> {
  checkAgentOptions(root, true);
  const [bounds, wire] = [limits(root.limits), gate(root.limits)];
  /** The JSON Schemas of the agents that are known at creation, and whose each is. */
  const schemas = [] as Listed[];
  let isCreated = false;

  function complete(options: Options, given: Options, parent?: Options): Options {
    if (parent) checkAgentOptions(given, false);
    options.language ??= parent?.language;
    const { name, language, validator = ajv, toolTimeout: timeout } = options;
    const prompts = promptsFor(options);
    const subagents = subagentsOf(options, given, prompts, !parent);
    const tools = [given, ...(given.plugins ?? [])].flatMap(({ tools = [] }) => tools);
    const typed = options.output && checkerOf(options.output, { validator });
    const spare = options.generalPurpose || subagents[0] === options.subagents?.[0] ? undefined : GENERAL;

    function list(json: JsonSchema | Standard | undefined, owner: string): void {
      if (isCreated || !json || (json as Standard)['~standard']?.validate) return;
      schemas.push({ json: checkerOf(json as JsonSchema, { validator }).json, validator, owner });
    }
    for (const tool of tools) if (!tool.validator) list(tool.parameters, `The parameters of tool "${tool.name}"`);
    list(options.output, `The output schema of "${name}"`);

    const plugins = [
      !parent && compiling(schemas),
      options.todos === false && NO_TODOS,
      refusals({ prompts }),
      options.compaction !== false && compaction({ prompts }),
      options.offload !== false &&
        tools.length + subagents.length > 0 &&
        offload({ prompts, tokens: resultTokens(options) }),
      guidance({ prompts: prompts.guidance, language, output: typed?.json, spare }),
      bounds,
      // Here, the user's wrappers see each request as it is sent, and each result whole.
      ...(options.plugins ?? []),
      options.output && output(options.output, { prompts, validator, mend, timeout }),
      options.todos !== false && todos({ prompts }),
      subagents.length > 0 &&
        task({ prompts, subagents, generalPurpose: false, description: options.taskDescription?.(subagents) }),
      options.loopGuard !== false && loopGuard({ prompts }),
      options.finalAnswer === false ? ANY_ANSWER : finalAnswer({ prompts }),
      wire,
    ];
    return { plugins: plugins.filter((plugin) => !!plugin), prompts, validator };
  }

  const loop = createLoop<Output>(root, {
    complete,
    checkRun,
    repair: async (messages, prompts) => (await import('./history.ts')).repair(messages, prompts),
    mend,
    estimate: (request, { message }) => requestTokens(request) + historyTokens([message]),
  });
  isCreated = true;
  return { ...loop, schemas: schemas.map(({ json }) => json) };
}

type Standard = { '~standard'?: { validate?: unknown } };

const NO_TODOS: Plugin = { report: () => ({ todos: [], todoHistory: [] }) };
const ANY_ANSWER: Plugin = { decide: (_, { plainReply }) => plainReply && { type: 'finish', answer: plainReply.text } };

const resultTokens = ({ offload, model }: Options): number =>
  (typeof offload === 'object' && offload.tokens) || Math.min(10_000, (model?.contextWindow ?? Infinity) / 4);

function promptsFor({ language, prompts, todos }: Options): Prompts {
  const planning = typeof todos === 'object' ? { planning: todos.systemPrompt, writeTodos: todos.toolDescription } : {};
  const own = [prompts ?? {}, planning].flatMap(Object.entries).filter(([, text]) => text !== undefined);
  return { ...(language === 'zh' ? zh : english()), ...Object.fromEntries(own) };
}

/** A root has `general-purpose` by default. A sub-agent delegates only if it lists sub-agents of its own. */
function subagentsOf(options: Options, given: Options, prompts: Prompts, isRoot: boolean): SubagentOptions[] {
  const { subagents = [], generalPurpose = isRoot || subagents.length > 0, output, limits, ...shared } = options;
  if (!generalPurpose || subagents.some((subagent) => subagent?.name === GENERAL)) return [...subagents];
  const plugins = given.plugins?.filter(({ inherit }) => inherit !== false);
  return [{ ...shared, plugins, name: GENERAL, description: prompts.generalPurpose }, ...subagents];
}
