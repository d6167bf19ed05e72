// A history must always be fit to send to any server: each call has a unique id, JSON arguments and one result.

import type { CorePrompts } from './definition.ts';
import type { Fact } from './events.ts';
import { isObject, parseJson } from './json.ts';
import type { Message, ToolCall } from './messages.ts';
import type { Reply } from './model.ts';
import { type OpenCall, resultMessage, type State } from './state.ts';
import { clip } from './text.ts';

/** A model's reply as an event. Calls are keyed by turn and index, since providers repeat and omit their own ids. */
export function replyEvent(reply: Reply, agentId: string, state: State, prompts: CorePrompts): Fact {
  const { tool_calls, ...rest } = reply.message;
  const { stopped, origin } = reply;
  const given = stopped === 'refused' ? [] : (tool_calls ?? []);
  const claim = idClaimer(state.wireIds);
  const toolCalls: ToolCall[] = [];
  const calls = given.map((call, index) => {
    const callId = `${agentId}/${state.turns}.${index}`;
    // The call that a token limit interrupted is suspect even if it parses.
    const cutOff = stopped === 'truncated' && index === given.length - 1;
    const json = cutOff ? undefined : objectJson(call.function.arguments);
    toolCalls.push(fitCall(call, claim(call.id), json));
    if (json) return { callId };
    return { callId, fault: cutOff ? prompts.cutOffCall : prompts.brokenCall(clip(call.function.arguments, 300)) };
  });
  const message = calls.length ? { ...rest, tool_calls: toolCalls } : rest;
  return { type: 'reply', message, calls, ...(stopped && { stopped }), ...(origin && { origin }) };
}

/** The history as a caller may send it on. Open calls get stand-in results, here and not in the journal. */
export function historyOf(state: State, prompts: CorePrompts): Message[] {
  return [
    ...state.system,
    ...state.messages,
    ...[...state.calls.values()].map((call) => resultMessage(call, standIn(call, prompts))),
    ...state.inbox.map((content) => ({ role: 'user' as const, content })),
  ];
}

export const errorText = (message: string): string => `Error: ${message}`;

/** Whether a call's result, as the model reads it, is an error. */
export const isFailure = (result: string): boolean => result.startsWith(errorText(''));

export const standIn = (call: OpenCall, prompts: CorePrompts): string =>
  errorText(call.progress ? prompts.interrupted : prompts.notRun);

/** One call with broken JSON or no name in a history makes some servers refuse every later request. */
export function fitCall(call: ToolCall, id: string, json = '{}'): ToolCall {
  return { ...call, id, type: 'function', function: { name: call.function.name || 'unnamed', arguments: json } };
}

/** The arguments as the text of a JSON object, if they are one. Blank means none; some servers encode twice. */
export function objectJson(given: unknown): string | undefined {
  if (isObject(given)) return JSON.stringify(given);
  const text = String(given ?? '').trim();
  const value = text ? parseJson(text) : null;
  if (typeof value === 'string') return objectJson(value);
  return value === null ? '{}' : isObject(value) ? text : undefined;
}

/** Keeps a provider's id unless it is missing or taken. */
export function idClaimer(used: ReadonlySet<string>): (id: string) => string {
  const claimed = new Set<string>();
  return (given) => {
    let id = given;
    for (let n = used.size + claimed.size; !id || used.has(id) || claimed.has(id); n++) {
      // Some templates read the tool's name from ids like `ls:0`. Nine alphanumerics suit all the others.
      id = /:\d+$/.test(given) ? given.replace(/\d+$/, String(n)) : `call${n.toString(36).padStart(5, '0')}`;
    }
    claimed.add(id);
    return id;
  };
}
