// A history from the caller may come from any client, or have been cut anywhere. It is made valid before it is stored.

import { errorText, fitCall, idClaimer, objectJson } from '../core/calls.ts';
import { type CorePrompts, callsOf, Failure, isObject, type Message, textOf } from '../core/index.ts';

const ROLES = ['system', 'developer', 'user', 'assistant', 'tool'];

/** The same messages, with exactly one result right after each call. */
export function repair(given: Message[], prompts: CorePrompts): Message[] {
  given.forEach(check);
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
  for (const message of given) {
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

function check(message: Message, index: number): void {
  const refuse = (problem: string) => new Failure('config', `Input message ${index} ${problem}.`);
  const foreign = isObject(message) && foreignIn(message);
  if (foreign) throw refuse(`has ${foreign}, which would be lost. Convert it to Chat Completions form`);
  if (!isMessage(message)) throw refuse(`needs a role (${ROLES.join(', ')}) and text or parts as content`);
}

/** A user's other parts go to the server as they are, which takes or refuses them. */
const PARTS: Record<string, RegExp> = { user: /^(?!.*(tool|function))/, assistant: /^(text|reasoning|\w*thinking)$/ };

/** Names what belongs to another library's messages, such as the AI SDK's or Anthropic's. */
function foreignIn(message: Record<string, unknown>): string | undefined {
  const field = ['parts', 'toolCalls', 'toolInvocations', 'toolCallId', 'function_call'].find((name) => message[name]);
  const readable = PARTS[message.role as string] ?? /^text$/;
  const part = [message.content].flat().find((part) => isObject(part) && !readable.test(part.type as string));
  return field ? `the field "${field}"` : isObject(part) ? `a part of type "${part.type}"` : undefined;
}

function isMessage(message: Message): boolean {
  if (!ROLES.includes(message?.role)) return false;
  const content = message.role === 'assistant' ? (message.content ?? '') : message.content;
  const calls = callsOf(message);
  return (
    (typeof content === 'string' || (Array.isArray(content) && content.every(isObject))) &&
    Array.isArray(calls) &&
    calls.every((call) => isObject(call?.function))
  );
}
