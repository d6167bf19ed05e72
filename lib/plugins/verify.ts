import type { Plugin, View } from '../core/index.ts';
import { countNotes } from './corrections.ts';

/** Gives nothing if the work is done, or else a text that tells the model what is wrong. */
export type Check = (answer: string, view: View) => string | undefined | Promise<string | undefined>;

/** An agent's `prompts` replace these. */
export const verifyPrompts = {
  unverified: (problem: string) => `Your work was checked, and it is not done:\n${problem}`,
};

const MAX_CORRECTIONS = 3;

/** Done means checked: this agent, and none below it, finishes only with an answer that `check` accepts. */
export function verify(check: Check): Plugin<number> {
  if (typeof check !== 'function') throw new TypeError('verify takes a function: verify((answer, view) => problem).');
  return {
    name: 'verify',
    inherit: false,
    initial: 0,
    reduce: countNotes('verify'),
    async decide(step, view) {
      if (step.type !== 'finish') return;
      const problem: unknown = await check(step.answer, view);
      if (problem === undefined || problem === null) return;
      // `false` and '' could mean a pass or a failure, and a guess would let unchecked work through.
      if (typeof problem !== 'string' || !problem.trim()) {
        throw new TypeError(
          `The check must give nothing, or a text that says what is wrong, not ${JSON.stringify(problem)}.`,
        );
      }
      if (view.own >= MAX_CORRECTIONS) {
        return { type: 'fail', code: 'unverified', message: `The work still fails its check: ${problem}` };
      }
      const { unverified } = { ...verifyPrompts, ...view.agent.prompts };
      return { type: 'note', kind: 'verify', text: unverified(problem) };
    },
  };
}
