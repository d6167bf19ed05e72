// Estimates for what no server has counted yet. A tokenizer's tables would be a hundred times this package's size.

import { type Message, textOf } from './messages.ts';
import type { ModelRequest } from './model.ts';

/** Four ASCII characters make a token, but in other scripts each character is about one. */
const cost = (code: number): number => (code < 128 ? 0.25 : 1);

export function textTokens(text: string): number {
  let tokens = 0;
  for (let i = 0; i < text.length; i++) tokens += cost(text.charCodeAt(i));
  return Math.ceil(tokens);
}

/** How many characters, from `start`, fit in `tokens`. */
export function charactersIn(text: string, tokens: number, start = 0): number {
  let end = start;
  for (let left = tokens; left > 0 && end < text.length; end++) left -= cost(text.charCodeAt(end));
  return end - start;
}

/** An image or a file costs about this much, however long its encoding. */
const MEDIA_TOKENS = 1000;

const counted = new WeakMap<object, number>();

function once(subject: object, count: () => number): number {
  if (!counted.has(subject)) counted.set(subject, count());
  return counted.get(subject) as number;
}

export const messageTokens = (message: Message): number =>
  once(message, () => {
    const { content, ...rest } = message;
    const media = Array.isArray(content) ? content.filter((part) => part.type !== 'text').length : 0;
    return textTokens(textOf(message)) + textTokens(JSON.stringify(rest)) + media * MEDIA_TOKENS;
  });

export const historyTokens = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + messageTokens(message), 0);

export const requestTokens = ({ system, tools, messages }: ModelRequest): number =>
  textTokens(system) + once(tools, () => textTokens(JSON.stringify(tools))) + historyTokens(messages);
