// Text, and its size in tokens. Sizes are estimates: a tokenizer's tables would be a hundred times this package.

import { errorText, type Message, type ModelRequest, textOf } from '../core/index.ts';

/** Shortens a text to about `limit` characters, keeping both ends and splitting no character. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const tail = text.length - Math.floor(limit / 4);
  return `${slice(text, 0, Math.floor(limit * 0.75))}\n[…]\n${slice(text, tail, text.length)}`;
}

/** `text.slice`, with a bound that falls inside a surrogate pair moved back to its start. */
export function slice(text: string, start: number, end: number): string {
  const whole = (at: number) => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at);
  return text.slice(whole(start), whole(end));
}

/** FNV-1a: tells texts apart, but is no defence against one that was made to collide. */
export function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return value >>> 0;
}

/** A text as the source of a regular expression that matches just that text. */
export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Whether a call's result, as the model reads it, is an error. */
export const isFailure = (result: string): boolean => result.startsWith(errorText(''));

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
