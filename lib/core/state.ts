// The reducer. All that a run knows is a fold of its events, so a new run and a resumed one cannot differ.
// It updates its state in place: copying a history on every event would make a long run quadratic.

import type { Answer, Args, Ask, Ending, StoredEvent } from './events.ts';
import { isSystem, type Message, note, type ToolCall, textOf, withSafeNames } from './messages.ts';
import type { Reply } from './model.ts';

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
export class State {
  /** The caller's latest system messages, which join the agent's instructions. */
  system: Message[] = [];
  /** Always a valid history, but for the results of `calls`. */
  messages: Message[] = [];
  origins = new Map<Message, string>();
  /** The provider's call ids that the history has used. */
  wireIds = new Set<string>();
  inputs = 0;
  turns = 0;
  notesInARow = 0;
  /** The last reply's calls, in order, until all of them have results. */
  calls = new Map<string, OpenCall>();
  unfinished = 0;
  /** The last reply, if it made no calls and nothing has followed it. */
  plainReply: { text: string; stopped: Reply['stopped'] } | undefined;
  inbox: string[] = [];
  ending: Ending | undefined;
}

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

export function resultMessage(call: OpenCall, standIn: string): Message {
  return { role: 'tool', tool_call_id: call.toolCall.id, content: call.result ?? standIn };
}
