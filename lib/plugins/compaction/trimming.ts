// Ollama drops the oldest messages of a history that is too long, and says nothing. All that shows is its count of tokens.

import { type Context, callsOf, type Message, type ModelRequest, type Reply, textOf } from '../../core/index.ts';
import { historyTokens, textTokens } from '../text.ts';

declare module '../../core/events.ts' {
  interface StoredEvents {
    /** The server counted fewer tokens than were sent, so its window is about this size. */
    trimmed: { window: number };
  }
}

/** Each of these is at least one token to any tokenizer. The usual estimate is three times too high for Russian. */
const PIECE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{1,4}|[\p{L}\p{M}]{1,24}|\d{1,3}/gu;
const MARGIN = 0.9;

const said = (message: Message): string =>
  [textOf(message), ...callsOf(message).map((call) => call.function.arguments)].join(' ');

const sum = (messages: readonly Message[], size: (text: string) => number): number =>
  messages.reduce((total, message) => total + size(said(message)), 0);

const atLeast = (messages: readonly Message[]): number => sum(messages, (text) => text.match(PIECE)?.length ?? 0);

/** Records the window, and gives the cause, if the count cannot be that of the whole request. `before` is the last count. */
export async function noticeTrimming(
  { messages, system, guide }: ModelRequest,
  { usage }: Reply,
  before: number | undefined,
  ctx: Context,
): Promise<string | undefined> {
  const counted = usage?.inputTokens ?? 0;
  if (counted < 1000) return;
  const whole = [{ role: 'system', content: system } as const, ...messages];
  const added = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
  const text = sum(whole, textTokens);
  // Chat templates drop earlier reasoning when the user speaks again, which also lowers the count.
  const reasoning = added.some(({ role }) => role === 'user') ? historyTokens(whole) - text - 12 * whole.length : 0;
  // A guided step asks side questions, so `before` may be the count of another history.
  const stalled =
    before && !guide && text * 3 > counted && counted + Math.max(0, reasoning) < before + atLeast(added) * MARGIN;
  if (!stalled && counted >= atLeast(whole) * MARGIN) return;

  const window = Math.max(counted, stalled ? before : 0);
  await ctx.record({ type: 'trimmed', window });
  const message = `The server counted only ${counted} tokens of a longer history, so its window is taken to be ${window}.`;
  ctx.emit({ type: 'warning', message: `${message} Set the model's contextWindow.` });
  return message;
}
