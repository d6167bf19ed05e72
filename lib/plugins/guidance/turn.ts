// The facts of the user's current turn, and how the model is reminded of them.

import {
  type CorePrompts,
  callsOf,
  errorText,
  isRequest,
  type JsonSchema,
  type Message,
  parseJson,
  type ToolCall,
  textOf,
  type View,
} from '../../core/index.ts';
import type { taskPrompts } from '../task.ts';
import { clip, isFailure } from '../text.ts';
import type { Todo, todoPrompts } from '../todos.ts';
import type { GuidancePrompts } from './prompts.ts';

declare module '../../core/events.ts' {
  interface StoredEvents {
    /** What a guided model said when it was asked about its own work. */
    guidance: { learned: Pick<Guided, 'plan' | 'doubts'> };
  }
}

export type Prompts = CorePrompts & typeof todoPrompts & typeof taskPrompts & GuidancePrompts;

export interface Setting extends GuidanceOptions {
  prompts: Prompts;
}

export interface GuidanceOptions {
  prompts?: Partial<GuidancePrompts>;
  language?: 'en' | 'zh';
  /** The schema of a typed result. */
  output?: JsonSchema;
  /** A sub-agent that nobody asked for. A small model hands it invented work without end. */
  spare?: string;
}

/** What the turn's messages do not show. */
export interface Guided {
  /** Whether a plan was asked for. */
  plan?: boolean;
  todos?: readonly Todo[];
  /** Answers that the model itself then found premature. */
  doubts?: number;
}

export interface Made {
  name: string;
  args: Record<string, unknown>;
  /** Equal for equal calls. */
  key: string;
  result: string;
  failed: boolean;
  /** By a person. That is no failure, and the model may report it. */
  rejected: boolean;
  polls?: boolean;
}

export interface Turn extends Guided {
  request: string;
  /** Every call but the writes of the plan. */
  work: readonly Made[];
  /** The call whose result ends the history, if one does. */
  last: Made | undefined;
  hasEffect(call: Made): boolean;
}

export const PLANNER = 'write_todos';
const QUOTED = 600;

export function made({ function: call }: ToolCall, result = '', prompts?: Prompts): Made {
  const args = (parseJson(call.arguments) ?? {}) as Made['args'];
  const rejected = !!prompts && result.startsWith(errorText(prompts.rejected('')));
  const failed = isFailure(result) && !rejected;
  return {
    name: call.name,
    args,
    key: call.name + JSON.stringify(Object.entries(args).sort()),
    result,
    failed,
    rejected,
  };
}

/** The calls of the message at `at`, whose results follow it in order. */
function callsAt(messages: readonly Message[], at: number, prompts: Prompts): Made[] {
  return callsOf(messages[at] as Message).map((call, index) =>
    made(call, textOf(messages[at + 1 + index] as Message), prompts),
  );
}

export function turnOf({ messages, own, agent }: View<Guided>, prompts: Prompts): Turn {
  const start = messages.findLastIndex(isRequest);
  const calls = messages.flatMap((_, at) => (at > start ? callsAt(messages, at, prompts) : []));
  const toolOf = ({ name }: Made) => agent.tools.byName.get(name)?.tool;
  return {
    ...own,
    request: start < 0 ? '' : clip(textOf(messages[start] as Message), QUOTED),
    work: calls
      .filter(({ name }) => name !== PLANNER)
      .map((call) => Object.assign(call, { polls: toolOf(call)?.polls })),
    last: messages.at(-1)?.role === 'tool' ? calls.at(-1) : undefined,
    hasEffect: (call) => call.name === 'task' || !toolOf(call)?.replayable,
  };
}

/**
 * Whether the call has been made, with nothing since that can have changed its result: only a new call with an effect can.
 * It is `likely` a repeat if the calls since brought no words of their own, as reads do not. They may still have had an effect.
 */
export function repeats({ work, hasEffect, request }: Turn, key: string): 'surely' | 'likely' | undefined {
  const before = work.findLastIndex((call) => call.key === key);
  const made = work[before];
  // A new child starts afresh, so it may succeed where the last one failed.
  if (!made || made.polls || (made.name === 'task' && made.failed)) return;
  const earlier = new Set(work.slice(0, before).map((call) => call.key));
  const since = work.slice(before + 1).filter((call) => !earlier.has(call.key) && hasEffect(call));
  if (!since.length) return 'surely';
  const known = [request, ...work.map(({ result }) => result)].join();
  const isCopied = (value: unknown) => typeof value === 'string' && !/\s/.test(value) && known.includes(value);
  if (since.every(({ args }) => Object.values(args).every(isCopied))) return 'likely';
}

/** Whether the call changes what an earlier one changed: the same tool and target, with other words. That one did not work. */
export function triesAgain({ work, hasEffect }: Turn, call: Made): boolean {
  const isWords = (value: unknown) => typeof value === 'string' && /\s/.test(value);
  const entries = Object.entries(call.args);
  if (call.name === 'task' || !hasEffect(call) || !entries.some(([, value]) => isWords(value))) return false;
  const targets = entries.filter(([, value]) => typeof value === 'string' && !isWords(value));
  return work.some(
    ({ name, args }) =>
      name === call.name && targets.length > 0 && targets.every(([key, value]) => args[key] === value),
  );
}

/** The latest result of each call, oldest first, less the errors that later calls have left behind. */
export function standing({ work }: Turn): Made[] {
  return work.filter(
    (call, at) => at === work.length - 1 || (!call.failed && work.findLastIndex(({ key }) => key === call.key) === at),
  );
}

/** Says after each result what is wanted next. A reminder depends only on what precedes it, so the prompt cache holds. */
export function withReminders(messages: readonly Message[], prompts: Prompts): Message[] {
  let [request, todo]: (string | undefined)[] = [];
  let calls: Made[] = [];
  return messages.flatMap((message, at): Message[] => {
    if (isRequest(message)) [request, todo] = [clip(textOf(message), QUOTED), undefined];
    if (message.role === 'assistant') calls = callsAt(messages, at, prompts);
    if (message.role !== 'tool' || messages[at + 1]?.role === 'tool') return [message];
    const plan = calls.find(({ name, failed }) => name === PLANNER && !failed)?.args.todos;
    if (Array.isArray(plan)) todo = firstOpen(plan)?.content;
    const content = todo ? plan && prompts.nextTodo(todo) : prompts.restate(request ?? '');
    return content && !calls.at(-1)?.failed ? [message, { role: 'user', content: `${content}` }] : [message];
  });
}

export const firstOpen = (todos: readonly Todo[] = []): Todo | undefined =>
  todos.find(({ status }) => status !== 'completed');
