// Ends a run that goes round in circles: the same calls with the same results, in a cycle of any short length.

import type { Plugin, Step, StoredEvent, View } from '../core/index.ts';
import type { Wording } from './wording.ts';

const WARN_AT = 3;
const STOP_AT = 6;
/** In messages: enough for six turns of fifty calls. */
const LOOK_BACK = 320;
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
  let cycles: typeof import('./cycles.ts') | undefined;

  function judge({ own, messages }: View<Watch>): Step | undefined {
    const cycle = cycles?.cycleIn(messages, own.turns, WARN_AT);
    if (!cycle) return;
    if (own.warnedAt <= own.turns - cycle.length) return { type: 'note', kind: 'loop', text: prompts.repeating };
    if (cycle.length < cycle.period * STOP_AT) return;
    const message = `The model kept repeating ${cycle.name} with the same result, despite a warning. Check what the tool tells it, or give it polls: true.`;
    return { type: 'fail', code: 'loop', message };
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
        const waited = Date.now() - start >= WAIT && 'content' in result && !result.isError;
        if (waited || ctx.agent.tools.byName.get(call.name)?.tool.polls) void ctx.record({ type: 'waited' });
        return result;
      });
    },
    decide(step, view) {
      if (step.type !== 'model' || view.own.turns < WARN_AT) return;
      if (cycles) return judge(view);
      const { messages } = view;
      const at = messages.findLastIndex(({ role }) => role === 'tool');
      if (!messages.slice(Math.max(0, at - LOOK_BACK), at).some(({ content }) => content === messages[at]?.content))
        return;
      return import('./cycles.ts').then((loaded) => {
        cycles = loaded;
        return judge(view);
      });
    },
  };
}
