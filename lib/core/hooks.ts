// How plugins compose: wrappers nest, and `decide` is a chain.

import { type Place, PlaceContext } from './context.ts';
import { Failure } from './errors.ts';
import type { Call, Halt, Plugin, Step } from './plugin.ts';

/** Runs `innermost` inside each plugin's wrapper, the first plugin outermost. What one changes goes through `recheck`. */
export function wrap<In, Out>(
  hook: 'wrapAgent' | 'wrapModel' | 'wrapTool',
  place: Place,
  input: In,
  innermost: (input: In) => Promise<Out | Halt>,
  recheck?: (changed: In, given: In, next: typeof innermost) => Promise<Out | Halt>,
  from = 0,
): Promise<Out | Halt> {
  const { plugins } = place.thread.agent;
  let index = from;
  while (index < plugins.length && !plugins[index]?.[hook]) index++;
  const plugin = plugins[index];
  if (!plugin) return innermost(input);

  const wrapper = plugin[hook] as (...args: unknown[]) => Out;
  const inner = (passed: In) => wrap(hook, place, passed, innermost, recheck, index + 1);
  const next = (changed = input) => (recheck && changed !== input ? recheck(changed, input, inner) : inner(changed));
  const ctx = new PlaceContext(place, index, hook === 'wrapTool' ? (input as Call) : undefined);
  const outcome = hook === 'wrapAgent' ? wrapper.call(plugin, next, ctx) : wrapper.call(plugin, input, next, ctx);
  return Promise.resolve(outcome).then((result) => {
    if (typeof result === 'object' && result) return result;
    throw blame(plugin, hook, 'it must return what next() gives, or a value of that shape.');
  });
}

export const blame = ({ name }: Plugin, hook: string, error: unknown): Failure =>
  Failure.from('plugin', error, `The ${hook} of ${name ? `plugin "${name}"` : 'a plugin'} failed: `);

const STEPS = ['model', 'finish', 'fail', 'note'];
const MAX_NOTES = 20;

/** Lets each plugin change the step, the first plugin last. */
export async function decide(place: Place, proposed: Step): Promise<Step> {
  const { plugins } = place.thread.agent;
  let step = proposed;
  for (let index = plugins.length - 1; index >= 0; index--) {
    const plugin = plugins[index] as Plugin;
    try {
      const changed = plugin.decide?.(step, new PlaceContext(place, index));
      if (changed) step = (await changed) ?? step;
    } catch (error) {
      throw blame(plugin, 'decide', error);
    }
  }
  // Either mistake would spin the loop without ever yielding to a timer or an abort.
  if (!STEPS.includes(step.type)) throw new TypeError(`decide must return nothing, or a step: ${STEPS.join(', ')}.`);
  if (step.type === 'note' && place.thread.state.notesInARow >= MAX_NOTES) {
    throw new TypeError(`decide keeps adding the note "${step.kind}". Have reduce remember that it was given.`);
  }
  return step;
}
