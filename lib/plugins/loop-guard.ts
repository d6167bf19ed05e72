// Ends a run that goes round in circles: the same calls with the same results, in a cycle of any short length.

import { type Message, type Plugin, parseJson, textOf } from '../core/index.ts';
import type { Prompts } from './prompts/en.ts';

const LONGEST_CYCLE = 6;
const WARN_AT = 3;
const STOP_AT = 6;

interface Watch {
  /** The turns of calls that count: those since the user last spoke, or the agent last failed. */
  turns: number;
  /** The value of `turns` at the last warning. */
  warnedAt: number;
}

export function loopGuard(prompts: Prompts): Plugin<Watch> {
  const initial = { turns: 0, warnedAt: 0 };
  return {
    name: 'loop-guard',
    initial,
    reduce(own, event) {
      if (event.type === 'reply' && event.calls.length) return { ...own, turns: own.turns + 1 };
      if (event.type === 'note' && event.kind === 'loop') return { ...own, warnedAt: own.turns };
      const failed = event.type === 'agent.finished' && event.status === 'failed' && event.code === 'loop';
      return failed || event.type === 'input' || event.type === 'delivered' ? initial : own;
    },
    decide(step, { own, messages }) {
      if (step.type !== 'model' || own.turns < WARN_AT) return;
      const turns = lastTurns(messages, Math.min(own.turns, LONGEST_CYCLE * STOP_AT));
      for (let period = 1; period <= LONGEST_CYCLE; period++) {
        let length = period;
        while (sameTurn(messages, turns[length - period], turns[length])) length++;
        if (length < period * WARN_AT) continue;
        if (own.warnedAt <= Math.max(0, own.turns - length))
          return { type: 'note', kind: 'loop', text: prompts.repeating };
        if (length < period * STOP_AT) return;
        const names = callsAt(messages, turns[0] as number).map((call) => call.function.name);
        const message = `The model kept repeating ${names.join(', ')} with the same result, despite a warning. Check what the tool tells it.`;
        return { type: 'fail', code: 'loop', message };
      }
    },
  };
}

const callsAt = (messages: readonly Message[], at: number) => {
  const message = messages[at];
  return (message?.role === 'assistant' && message.tool_calls) || [];
};

/** Where the last turns of calls start in the history, newest first. */
function lastTurns(messages: readonly Message[], count: number): number[] {
  const starts = [];
  for (let at = messages.length - 1; at >= 0 && starts.length < count; at--) {
    if (messages[at]?.role === 'assistant' && callsAt(messages, at).length) starts.push(at);
  }
  return starts;
}

/** The order of a turn's calls, and of the keys in their arguments, makes no difference. */
function sameTurn(messages: readonly Message[], a: number | undefined, b: number | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  const [calls, others] = [callsAt(messages, a), callsAt(messages, b)];
  const result = (at: number) => textOf(messages[at] as Message);
  return (
    calls.length === others.length &&
    calls.every(({ function: call }, i) =>
      others.some(
        ({ function: other }, j) =>
          call.name === other.name &&
          result(a + 1 + i) === result(b + 1 + j) &&
          sameJson(parseJson(call.arguments), parseJson(other.arguments)),
      ),
    )
  );
}

function sameJson(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b;
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length && entries.every(([key, value]) => sameJson(value, (b as never)[key]))
  );
}
