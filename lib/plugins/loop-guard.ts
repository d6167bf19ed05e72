// Ends a run that goes round in circles: the same calls with the same results, in a cycle of any short length.

import { type Message, type Plugin, type StoredEvent, type ToolCall, textOf } from '../core/index.ts';
import { hash } from './text.ts';
import type { Wording } from './wording.ts';

const LONGEST_CYCLE = 6;
const WARN_AT = 3;
const STOP_AT = 6;
/** In milliseconds. A call that takes this long has waited for something, and may find it changed next time. */
const WAIT = 900;

declare module '../core/events.ts' {
  interface StoredEvents {
    /** A call waited or polled, so the repeats before it are no loop. */
    waited: object;
  }
}

interface Watch {
  /** The turns of calls that count: those since the user last spoke, a call waited, or the agent failed. */
  turns: number;
  /** The value of `turns` at the last warning. */
  warnedAt: number;
}

const FRESH: Watch = { turns: 0, warnedAt: 0 };

function reduce(watch: Watch, event: StoredEvent): Watch {
  if (event.type === 'reply' && event.calls.length) return { turns: watch.turns + 1, warnedAt: watch.warnedAt };
  if (event.type === 'note' && event.kind === 'loop') return { turns: watch.turns, warnedAt: watch.turns };
  const stopped = event.type === 'agent.finished' && event.status === 'failed' && event.code === 'loop';
  return stopped || event.type === 'input' || event.type === 'delivered' || event.type === 'waited' ? FRESH : watch;
}

export const loopPrompts = {
  repeating:
    'You keep making the same calls and getting the same results. Try something else, or answer with what you have.',
};

export function loopGuard({ prompts: given }: Wording<typeof loopPrompts> = {}): Plugin<Watch> {
  const prompts = { ...loopPrompts, ...given };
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

  return {
    name: 'loop-guard',
    initial: FRESH,
    reduce,
    wrapTool(call, next, ctx) {
      // A sub-agent's time is spent on work of its own.
      if (ctx.own.turns < WARN_AT - 1 || call.name === 'task') return next(call);
      const start = Date.now();
      return next(call).then((result) => {
        const waited = Date.now() - start >= WAIT || ctx.agent.tools.byName.get(call.name)?.tool.polls;
        if (waited && 'content' in result && !result.isError) void ctx.record({ type: 'waited' });
        return result;
      });
    },
    decide(step, { own, messages }) {
      if (step.type !== 'model' || own.turns < WARN_AT) return;
      const turns = lastTurns(messages, Math.min(own.turns, LONGEST_CYCLE * STOP_AT));
      for (let period = 1; period <= LONGEST_CYCLE; period++) {
        let length = period;
        while (length < turns.length && turns[length] === turns[length - period]) length++;
        if (length < period * WARN_AT) continue;
        const warned = own.warnedAt > own.turns - length;
        if (!warned) return { type: 'note', kind: 'loop', text: prompts.repeating };
        if (length < period * STOP_AT) return;
        const name = turns[0]?.split(' ', 1);
        const message = `The model kept repeating ${name} with the same result, despite a warning. Check what the tool tells it. If it is meant to be called until a job is ready, give it polls: true.`;
        return { type: 'fail', code: 'loop', message };
      }
    },
  };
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
