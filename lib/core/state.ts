// The reducers. All that a run knows is a fold of its events, so a new run and a resumed one cannot differ.
// They update their state in place: copying a history on every event would make a long run quadratic.

import type { Answer, Args, Ask, Ending, Source, StoredEvent, StoredEvents } from './events.ts';
import { callsOf, isSystem, type Message, note, type Reply, type Tokens, type ToolCall, textOf } from './model.ts';

export interface OpenCall {
  readonly callId: string;
  readonly toolCall: ToolCall;
  readonly fault: string | undefined;
  /** In both states the tool may have had an effect. One that `halted` has returned, and expects to be run again. */
  progress?: 'started' | 'halted';
  asks: readonly { ask: Ask; by?: string; settled?: Args; answer?: Answer }[];
  result?: string;
}

/** One agent instance's state. */
export type State = ReturnType<typeof initialState>;

export const initialState = () => ({
  /** The caller's latest system messages, which join the agent's instructions. */
  system: [] as Message[],
  /** Always a valid history, but for the results of `calls`. */
  messages: [] as Message[],
  origins: new Map<Message, string>(),
  /** The provider's call ids that the history has used. */
  wireIds: new Set<string>(),
  inputs: 0,
  turns: 0,
  notesInARow: 0,
  /** The last reply's calls, in order, until all of them have results. */
  calls: new Map<string, OpenCall>(),
  unfinished: 0,
  /** The last reply, if it made no calls and nothing has followed it. */
  plainReply: undefined as { text: string; stopped: Reply['stopped'] } | undefined,
  inbox: [] as string[],
  ending: undefined as Ending | undefined,
});

export function reduce(state: State, event: StoredEvent): void {
  const call = 'callId' in event ? state.calls.get(event.callId) : undefined;
  switch (event.type) {
    case 'input': {
      if (event.replaces) state.messages = [];
      const system = new Map(event.messages.filter(isSystem).map((message) => [textOf(message), message]));
      if (system.size || event.replaces) state.system = [...system.values()];
      for (const message of event.messages) if (!isSystem(message)) append(state, message);
      if (!state.plainReply?.text.trim()) state.plainReply = undefined;
      state.inputs++;
      state.ending = undefined;
      break;
    }
    case 'reply': {
      const { message, calls, stopped, origin } = event;
      const text = calls.length ? '' : textOf(message);
      // Servers refuse an empty turn, so it stays out of the history.
      if (calls.length || text.trim()) {
        append(state, message);
        if (origin) state.origins.set(state.messages.at(-1) as Message, origin);
      }
      for (const [index, { callId, fault }] of calls.entries()) {
        state.calls.set(callId, { callId, fault, asks: [], toolCall: message.tool_calls?.[index] as ToolCall });
      }
      state.unfinished = calls.length;
      state.plainReply = calls.length ? undefined : { text, stopped };
      state.turns++;
      state.notesInARow = 0;
      break;
    }
    case 'tool.started':
      if (call) call.progress = 'started';
      break;
    case 'tool.halted':
      if (call) call.progress = 'halted';
      break;
    case 'asked': {
      const { id, path, name: tool, args, by, settled } = event;
      const ask = { id, path, tool, args };
      if (call) call.asks = [...call.asks.filter(({ ask }) => ask.id !== id), { ask, by, settled }];
      break;
    }
    case 'answered':
      for (const asked of call?.asks ?? []) if (asked.ask.id === event.id) asked.answer = event.answer;
      break;
    case 'tool.finished':
      if (!call || call.result !== undefined) break;
      call.result = event.content;
      // Results are committed as they come, but join the history together, in call order.
      if (--state.unfinished > 0) break;
      for (const finished of state.calls.values()) append(state, resultMessage(finished, ''));
      state.calls.clear();
      break;
    case 'note':
      append(state, note(event.text));
      state.notesInARow++;
      break;
    case 'sent':
      state.inbox.push(event.text);
      state.ending = undefined;
      break;
    case 'delivered':
      for (const content of state.inbox.splice(0)) append(state, { role: 'user', content });
      break;
    case 'agent.finished':
      state.ending = event;
      state.notesInARow = 0;
      break;
  }
}

function append(state: State, message: Message): void {
  state.messages.push(withSafeNames(message));
  state.plainReply = undefined;
  if (message.role === 'tool') state.wireIds.add(message.tool_call_id);
}

/** The names that every provider takes, for a tool that is offered and for a call in a history. */
export const NAME = /^[\w-]{1,64}$/;

/** An invented name such as `browser.open` would make OpenAI and Bedrock refuse every later request. */
function withSafeNames(message: Message): Message {
  if (callsOf(message).every((call) => NAME.test(call.function.name))) return message;
  const tool_calls = callsOf(message).map((call) => {
    const name = `${call.function.name}`.replace(/[^\w-]/g, '_').slice(0, 64);
    return { ...call, function: { ...call.function, name } };
  });
  return { ...message, tool_calls } as Message;
}

export const resultMessage = ({ toolCall, result }: OpenCall, standIn: string): Message => ({
  role: 'tool',
  tool_call_id: toolCall.id,
  content: result ?? standIn,
});

export interface Tally extends Tokens {
  modelCalls: number;
  /** Calls for which the server reported no usage. Their tokens are only in `estimatedTokens`. */
  unreportedCalls: number;
  estimatedTokens: number;
}

export interface Usage extends Tally {
  byAgent: Record<string, Tally>;
}

const emptyTally = (): Tally => ({
  inputTokens: 0,
  outputTokens: 0,
  cachedTokens: 0,
  modelCalls: 0,
  unreportedCalls: 0,
  estimatedTokens: 0,
});

/** What a whole tree of agents has done since the user's last turn. */
export type Tree = ReturnType<typeof initialTree>;

export const initialTree = () => ({
  usage: { ...emptyTally(), byAgent: {} } as Usage,
  /** Each sub-agent's id, and how many were spawned before it. */
  spawned: new Map<string, number>(),
  /** Each sub-agent's events, from which it goes on when its spawner is reached again. */
  children: new Map<string, StoredEvent[]>(),
  asks: new Map<string, { asked: StoredEvents['asked'] & Source; answer?: Answer }>(),
});

export function reduceTree(tree: Tree, event: StoredEvent): void {
  switch (event.type) {
    case 'input':
      if (event.path.length > 1) {
        tree.spawned.set(event.agentId, tree.spawned.size);
        tree.children.set(event.agentId, []);
      } else Object.assign(tree, initialTree());
      break;
    case 'usage': {
      const { byAgent } = tree.usage;
      const name = event.path.at(-1) as string;
      if (!Object.hasOwn(byAgent, name)) byAgent[name] = emptyTally();
      for (const tally of [tree.usage, byAgent[name] as Tally]) {
        tally.modelCalls++;
        if (!event.tokens) tally.unreportedCalls++;
        tally.estimatedTokens += event.estimate ?? 0;
        tally.inputTokens += event.tokens?.inputTokens ?? 0;
        tally.outputTokens += event.tokens?.outputTokens ?? 0;
        tally.cachedTokens += event.tokens?.cachedTokens ?? 0;
      }
      break;
    }
    case 'asked':
      tree.asks.set(event.id, { asked: event });
      break;
    case 'answered':
      Object.assign(tree.asks.get(event.id) ?? {}, { answer: event.answer });
      break;
  }
  tree.children.get(event.agentId)?.push(event);
}
