// Whatever enters a history, from a model or from the caller, is first made fit to send to any server.

import type { CorePrompts } from './definition.ts';
import { Failure } from './errors.ts';
import type { Fact } from './events.ts';
import { copyJson, isObject, parseJson } from './json.ts';
import { type Message, type ToolCall, textOf } from './messages.ts';
import type { Reply } from './model.ts';
import { type OpenCall, resultMessage, type State } from './state.ts';
import { clip } from './text.ts';

export type Input = string | readonly Message[];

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

const ROLES = ['system', 'developer', 'user', 'assistant', 'tool'];

/** The caller's input as messages, with exactly one result right after each call. */
export function messagesOf(input: Input, prompts: CorePrompts): Message[] {
  const given: readonly Message[] = typeof input === 'string' ? [{ role: 'user', content: input }] : copyJson(input);
  if (
    !Array.isArray(given) ||
    !given.some((message) => message?.role === 'user') ||
    (typeof input === 'string' && !input.trim())
  ) {
    throw new Failure('config', "The input must be a text, or Chat Completions messages with one of role 'user'.");
  }
  const messages: Message[] = [];
  const claim = idClaimer(new Set());
  let waiting: { given: string; id: string }[] = [];
  /** The caller's own messages wait here, in case they came between a call and its result. */
  const early: Message[] = [];
  const closeTurn = () => {
    for (const { id } of waiting)
      messages.push({ role: 'tool', tool_call_id: id, content: errorText(prompts.interrupted) });
    for (const message of early.splice(0)) messages.push(message);
    waiting = [];
  };
  for (const [index, message] of (given as readonly Message[]).entries()) {
    if (!isMessage(message)) {
      throw new Failure(
        'config',
        `Input message ${index} needs a role (${ROLES.join(', ')}) and text or parts as content.`,
      );
    }
    if (message.role === 'tool') {
      // A result whose call is gone cannot be sent anywhere.
      const at = waiting.findIndex((call) => call.given === message.tool_call_id);
      for (const { id } of at < 0 ? [] : waiting.splice(at, 1)) messages.push({ ...message, tool_call_id: id });
      continue;
    }
    if (message.role !== 'assistant') {
      early.push(message);
      continue;
    }
    closeTurn();
    if (message.tool_calls?.length) {
      const tool_calls = message.tool_calls.map((call) => {
        const id = claim(call.id);
        waiting.push({ given: call.id, id });
        return fitCall(call, id, objectJson(call.function.arguments));
      });
      messages.push({ ...message, tool_calls });
    } else if (textOf(message).trim()) messages.push(message);
  }
  closeTurn();
  return messages;
}

function isMessage(message: Message): boolean {
  if (!ROLES.includes(message?.role)) return false;
  const content = message.role === 'assistant' ? (message.content ?? '') : message.content;
  const calls = message.role === 'assistant' ? (message.tool_calls ?? []) : [];
  return (
    (typeof content === 'string' || (Array.isArray(content) && content.every(isObject))) &&
    Array.isArray(calls) &&
    calls.every((call) => isObject(call?.function))
  );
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

export const standIn = (call: OpenCall, prompts: CorePrompts): string =>
  errorText(call.started ? prompts.interrupted : prompts.notRun);

/** One call with broken JSON or no name in a history makes some servers refuse every later request. */
function fitCall(call: ToolCall, id: string, json = '{}'): ToolCall {
  return { ...call, id, type: 'function', function: { name: call.function.name || 'unnamed', arguments: json } };
}

/** The arguments as the text of a JSON object, if they are one. Blank means none; some servers encode twice. */
function objectJson(given: unknown): string | undefined {
  if (isObject(given)) return JSON.stringify(given);
  const text = String(given ?? '').trim();
  const value = text ? parseJson(text) : null;
  if (typeof value === 'string') return objectJson(value);
  return value === null ? '{}' : isObject(value) ? text : undefined;
}

/** Keeps a provider's id unless it is missing or taken. */
function idClaimer(used: ReadonlySet<string>): (id: string) => string {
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
