// Planning: a todo list that the model replaces wholesale, and remembers through the receipt of its last write.

import {
  callsOf,
  isRequest,
  type Message,
  note,
  type Plugin,
  parseJson,
  type StoredEvent,
  textOf,
} from '../core/index.ts';
import { issuesIn, plainValidator as validator } from './plain-validator.ts';
import type { Wording } from './wording.ts';

export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
}

declare module '../core/events.ts' {
  interface StoredEvents {
    /** An accepted write. */
    todos: { todos: Todo[]; callId: string };
    /** The list was put back, because its receipt had left the model's view. */
    'todos.restored': { text: string };
  }
}

declare module '../core/agent.ts' {
  interface Progress {
    todos: Todo[];
    /** Each accepted list, in order. */
    todoHistory: Todo[][];
  }
}

export const todoPrompts = {
  planning:
    'Use write_todos to plan work of three or more real steps, and keep the list true as you go. ' +
    'When the work is done, reply with the full answer.',
  writeTodos: `Set your todo list. Each call replaces the whole list, so send every item. One call per turn.
Plan when the job has three or more real steps, or when asked to. Otherwise just do the work.
For example, plan a change across several files, but not a single lookup. Items come from the user's request.
Mark an item in_progress when you start it, and completed as soon as it is really done. Revise the list as you learn.
Ticking the last item is not an answer: follow it with the result itself.`,
  oneWrite:
    'write_todos was called more than once in this turn, so the list is unchanged. Send one call with the whole list.',
  openTodos: (items: string) =>
    `These todos are still open: ${items}\nFinish them and update the list, or say why you are stopping.`,
  staleTodos: (items: string) => `Open todos: ${items}\nIf any has moved on, update the list. Then carry on.`,
  restoredTodos: (list: string) => `Your todo list at this point: ${list}`,
  earlierTodos: (list: string) => `Your todo list from an earlier request, which may no longer apply: ${list}`,
};

const PARAMETERS = {
  type: 'object',
  properties: {
    todos: {
      type: 'array',
      items: {
        type: 'object',
        properties: {
          content: { type: 'string' },
          status: { type: 'string', enum: ['pending', 'in_progress', 'completed'] },
        },
        required: ['content', 'status'],
      },
    },
  },
  required: ['todos'],
};

export interface Plan {
  todos: Todo[];
  history: Todo[][];
  /** Whether the list belongs to the user's current turn. An older one never draws a reminder. */
  current: boolean;
  reminded: boolean;
  writesThisTurn: number;
  callsSinceWrite: number;
  /** The number of calls without a write that draws the next nudge. It doubles, so nudges stay rare. */
  nudgeAt: number;
  lastWrite?: string;
  /** Stays in each request until the next cut, so that requests go on extending one another. */
  restored?: Message;
}

const RECEIPT = 'Updated todo list to ';
const FRESH = { callsSinceWrite: 0, nudgeAt: 8 };
const NO_PLAN: Plan = { todos: [], history: [], current: false, reminded: false, writesThisTurn: 0, ...FRESH };

function reduce(plan: Plan, event: StoredEvent): Plan {
  switch (event.type) {
    case 'todos': {
      const { todos, callId } = event;
      return { ...plan, ...FRESH, todos, history: [...plan.history, todos], current: true, lastWrite: callId };
    }
    case 'reply': {
      const calls = event.message.tool_calls ?? [];
      const writesThisTurn = calls.filter((call) => call.function.name === 'write_todos').length;
      return { ...plan, writesThisTurn, callsSinceWrite: plan.callsSinceWrite + calls.length };
    }
    case 'note':
      if (event.kind === 'todos.open') return { ...plan, reminded: true };
      return event.kind === 'todos.stale' ? { ...plan, nudgeAt: plan.callsSinceWrite * 2 } : plan;
    case 'input': {
      const newTurn = event.messages.some(isRequest) && { current: false, reminded: false };
      const kept = event.replaces ? NO_PLAN : plan;
      return { ...kept, ...newTurn, ...planIn(event.messages, kept) };
    }
    case 'todos.restored':
      return { ...plan, restored: note(event.text) };
    case 'compacted':
      return { ...plan, restored: undefined };
    default:
      return plan;
  }
}

export function todos({ prompts: given }: Wording<typeof todoPrompts> = {}): Plugin<Plan> {
  const prompts = { ...todoPrompts, ...given };
  return {
    name: 'todos',
    instructions: prompts.planning,
    inherit: false,
    initial: NO_PLAN,
    reduce,
    report: ({ todos, history }) => ({ todos, todoHistory: history }),
    tools: [
      {
        name: 'write_todos',
        description: prompts.writeTodos,
        parameters: PARAMETERS,
        validator,
        replayable: true,
        async run(args: { todos: Todo[] }, { id, own, record }) {
          const todos = args.todos.map(({ content, status }) => ({ content, status }));
          if (own.lastWrite !== id) await record({ type: 'todos', todos, callId: id });
          return RECEIPT + JSON.stringify(todos);
        },
      },
    ],

    // Two lists in one turn have no order, so neither is taken.
    wrapTool(call, next, { own }) {
      if (call.name === 'write_todos' && own.writesThisTurn > 1) throw new Error(prompts.oneWrite);
      return next(call);
    },

    decide(step, { own }) {
      const open = own.current ? own.todos.filter(({ status }) => status !== 'completed') : [];
      if (!open.length) return;
      const items = () => JSON.stringify(open.map(({ content }) => content));
      if (step.type === 'finish' && !own.reminded)
        return { type: 'note', kind: 'todos.open', text: prompts.openTodos(items()) };
      if (step.type === 'model' && own.callsSinceWrite >= own.nudgeAt) {
        return { type: 'note', kind: 'todos.stale', text: prompts.staleTodos(items()) };
      }
    },

    // Puts the list back once its receipt is out of view. A guided question with no tools is not about the work.
    wrapModel(request, next, ctx) {
      if (!ctx.own.todos.length || (request.guide && !request.tools.length)) return next(request);
      const { messages } = request;
      const list = JSON.stringify(ctx.own.todos);
      const receipt = RECEIPT + list;
      if (!messages.findLast((message) => message.role === 'tool' && textOf(message) === receipt)) {
        const text = ctx.own.current ? prompts.restoredTodos(list) : prompts.earlierTodos(list);
        if (request.aside) return next({ ...request, messages: [...messages, note(text)] });
        if (!ctx.own.restored || !textOf(ctx.own.restored).includes(list))
          void ctx.record({ type: 'todos.restored', text });
      }
      const { restored } = ctx.own;
      if (!restored) return next(request);
      const firstReply = messages.findIndex(({ role }) => role === 'assistant');
      return next({
        ...request,
        messages: messages.toSpliced(firstReply < 0 ? messages.length : firstReply, 0, restored),
      });
    },
  };
}

/** The plan that a history from the caller holds in its receipts, if it has any. */
function planIn(messages: readonly Message[], plan: Plan): Partial<Plan> {
  const writes = new Set<string>();
  const lists: Todo[][] = [];
  let current = false;
  for (const message of messages) {
    if (isRequest(message)) current = false;
    for (const call of callsOf(message)) {
      if (call.function.name === 'write_todos') writes.add(call.id);
    }
    if (message.role !== 'tool' || !writes.has(message.tool_call_id)) continue;
    const todos = parseJson(textOf(message).slice(RECEIPT.length));
    if (issuesIn({ todos }, PARAMETERS, []).length) continue;
    lists.push(todos as Todo[]);
    current = true;
  }
  const todos = lists.at(-1);
  return todos ? { ...FRESH, todos, current, history: plan.history.length ? plan.history : lists } : {};
}
