// Finds cycles in an agent's last turns of calls. It is loaded when a result first repeats.

import { type Message, type ToolCall, textOf } from '../core/index.ts';
import { hash } from './text.ts';

const LONGEST_CYCLE = 6;

const fingerprints = new WeakMap<Message, string>();

/** The last turns of calls, newest first. */
function lastTurns(messages: readonly Message[], count: number): string[] {
  const turns: string[] = [];
  for (let at = messages.length - 1; at >= 0 && turns.length < count; at--) {
    const message = messages[at] as Message;
    if (message.role !== 'assistant' || !message.tool_calls) continue;
    if (!fingerprints.has(message)) fingerprints.set(message, fingerprint(message.tool_calls, messages, at));
    turns.push(fingerprints.get(message) as string);
  }
  return turns;
}

/** The shortest cycle that ends the history and has run for `rounds`, looking back over at most `count` turns. */
export function cycleIn(messages: readonly Message[], count: number, rounds: number) {
  const turns = lastTurns(messages, Math.min(count, LONGEST_CYCLE * rounds * 2));
  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let length = period;
    while (length < turns.length && turns[length] === turns[length - period]) length++;
    if (length >= period * rounds) return { period, length, name: turns[0]?.split(' ', 1) };
  }
}

/** The order of a turn's calls, and of the keys in their arguments, makes no difference. */
function fingerprint(calls: readonly ToolCall[], messages: readonly Message[], at: number): string {
  const prints = calls.map(({ function: call }, i) => {
    const result = textOf(messages[at + 1 + i] as Message);
    return `${call.name} ${unordered(JSON.parse(call.arguments))} ${hash(result)}`;
  });
  return prints.sort().join();
}

/** The depth bound only keeps the stack safe: arguments that deep are refused anyway. */
function unordered(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || !value || depth > 100) return hash(typeof value === 'object' ? '' : `${value}`);
  return Object.entries(value).reduce((sum, [key, item]) => sum ^ hash(`${key} ${unordered(item, depth + 1)}`), 0);
}
