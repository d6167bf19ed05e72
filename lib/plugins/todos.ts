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
import type { Prompts } from './prompts/en.ts';
import * as schemas from './schemas.ts';
import validator from './validators.generated.ts';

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

export function todos(prompts: Prompts): Plugin<Plan> {
  return {
    name: 'todos',
    instructions: prompts.planning,
    initial: NO_PLAN,
    reduce,
    tools: [
      {
        name: 'write_todos',
        description: prompts.writeTodos,
        parameters: schemas.writeTodos,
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

    wrapModel(request, next, ctx) {
      // A guided question with no tools is not about the work.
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
  const issuesOf = validator(schemas.writeTodos);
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
    if (issuesOf({ todos }).length) continue;
    lists.push(todos as Todo[]);
    current = true;
  }
  const todos = lists.at(-1);
  return todos ? { ...FRESH, todos, current, history: plan.history.length ? plan.history : lists } : {};
}
