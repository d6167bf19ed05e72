// What a guided model is shown, and which of that it may choose next.

import type { Guide, JsonSchema, ToolSpec } from '../../core/index.ts';
import { clip } from '../text.ts';
import type { Todo } from '../todos.ts';
import { firstOpen, PLANNER, repeats, type Setting, type Turn } from './turn.ts';

const GIVE_UP = 'give_up';
/** Calls after which a job has shown that it may need a plan. */
const LONG_JOB = 8;
const TRIES_FOR_A_SUBAGENT = 2;

export const text = { type: 'string' };
export const object = (properties: object): JsonSchema => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
});

const NEW_PLAN = {
  type: 'array',
  items: object({ content: text, status: { const: 'pending' } }),
  minItems: 2,
  maxItems: 8,
};

/** The names that the task router takes. Nothing for any other tool. */
const routesOf = ({ name, parameters }: ToolSpec): string[] | undefined =>
  name === 'task' ? (parameters.properties as Record<string, { enum?: string[] }>)?.subagent_type?.enum : undefined;

export const isGivingUp = ({ description }: ToolSpec, { prompts }: Setting): boolean => description === prompts.giveUp;

/** These stay the same from step to step, so that the prompt cache holds. */
export function listed(tools: readonly ToolSpec[], turn: Turn, { prompts, spare }: Setting): ToolSpec[] {
  const shown = tools.flatMap((tool) => {
    if (tool.name === PLANNER) {
      return turn.plan || turn.todos || turn.work.length >= LONG_JOB
        ? { ...tool, description: prompts.guidedTodos }
        : [];
    }
    const names = routesOf(tool)?.filter((name) => name !== spare);
    if (!names) return tool;
    const description = tool.description
      .replace(prompts.task(''), prompts.guidedTask)
      .replace(`- ${spare}: ${prompts.generalPurpose}\n`, '');
    const parameters = object({ subagent_type: { enum: names }, description: text, data: text });
    return names.length ? { ...tool, description, parameters } : [];
  });
  if (shown.every(({ name }) => name === PLANNER) || tools.some(({ name }) => name === GIVE_UP)) return shown;
  return [...shown, { name: GIVE_UP, description: prompts.giveUp, parameters: object({ reason: text }) }];
}

/** Narrows a step to any call, to a tick of the plan, or to the answer. */
export type Wanted = 'call' | 'tick' | 'answer';

export function choices(shown: readonly ToolSpec[], turn: Turn, setting: Setting, wanted?: Wanted): Guide {
  if (wanted === 'answer') return { tools: [], answer: setting.output };
  const { todos, last, work } = turn;
  const planner = shown.find(({ name }) => name === PLANNER);
  const lists = todos ? ticked(todos) : NEW_PLAN;
  const planning = planner && lists ? [{ ...planner, parameters: object({ todos: lists }) }] : [];
  const mustPlan = wanted === 'tick' || shown.length === 1 || (turn.plan && !todos);
  if (planning.length && mustPlan && !last?.failed) return { tools: planning, answer: false };

  const answer = wanted || last?.failed ? false : setting.output;
  const tools = shown.flatMap((tool): ToolSpec[] => {
    if (tool === planner) return !wanted && work.at(-1)?.failed === false ? planning : [];
    // Without this way out, a model that may not answer could be forced into a call with an effect.
    if (isGivingUp(tool, setting)) return answer === false ? [tool] : [];
    const names = routesOf(tool)?.filter((name) => failuresOf(name, turn) < TRIES_FOR_A_SUBAGENT);
    if (names) {
      // Left to itself, a small model names the data that its child needs, and leaves it out.
      const results = new Set(work.slice(-3).map(({ result }) => clip(result, 400)));
      const data = results.size ? { data: { enum: [...results, ''] } } : {};
      const parameters = object({ subagent_type: { enum: names }, description: text, ...data });
      return names.length ? [{ ...tool, parameters }] : [];
    }
    return repeats(turn, `${tool.name}[]`) === 'surely' && !Object.keys(tool.parameters.properties ?? {}).length
      ? []
      : [tool];
  });
  return { tools, answer };
}

/** Each list with more of its items completed, in order. The model can tick, but not reword or untick. */
function ticked(todos: readonly Todo[]): JsonSchema | undefined {
  const open = firstOpen(todos);
  const lists = todos.map((_, last) =>
    todos.map(({ content, status }, at) => ({
      content,
      status: at <= last || status === 'completed' ? 'completed' : at > last + 1 ? 'pending' : 'in_progress',
    })),
  );
  return open && { enum: lists.slice(todos.indexOf(open)) };
}

/** Since the sub-agent's last success. */
function failuresOf(subagent: string, { work }: Turn): number {
  const calls = work.filter(({ name, args }) => name === 'task' && args.subagent_type === subagent);
  return calls.length - 1 - calls.findLastIndex(({ failed }) => !failed);
}
