// How plugins compose, and the context that their hooks and tools are given.

import type { ChildOptions } from './definition.ts';
import { Failure } from './errors.ts';
import type { Fact, LiveEvent } from './events.ts';
import type { Input } from './history.ts';
import { type Call, type Context, Halt, type Plugin, type Step } from './plugin.ts';
import type { Scope } from './scope.ts';
import type { Thread } from './thread.ts';

/** Where in a thread a hook or tool is running. */
export interface Place {
  readonly thread: Thread;
  readonly id: string;
  readonly scope: Scope;
  readonly inTool?: true;
}

/** Runs `innermost` inside each plugin's wrapper, the first plugin outermost. */
export function wrap<In, Out>(
  hook: 'wrapAgent' | 'wrapModel' | 'wrapTool',
  place: Place,
  input: In,
  innermost: (input: In) => Promise<Out | Halt>,
  from = 0,
): Promise<Out | Halt> {
  const { plugins } = place.thread.agent;
  let index = from;
  while (index < plugins.length && !plugins[index]?.[hook]) index++;
  const plugin = plugins[index];
  if (!plugin) return innermost(input);

  const wrapper = plugin[hook] as (...args: unknown[]) => Out;
  const next = (changed = input) => wrap(hook, place, changed, innermost, index + 1);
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

/** Several are made in every step, so each member is a getter that costs nothing until used. All survive destructuring. */
// biome-ignore format: a table
export class PlaceContext implements Context {
  readonly #place: Place;
  readonly #thread: Thread;
  readonly #owner: number;
  readonly #call: Call | undefined;
  #spawned = 0;

  constructor(place: Place, owner: number, call?: Call) {
    this.#place = place;
    this.#thread = place.thread;
    this.#owner = owner;
    this.#call = call;
  }

  get id() { return this.#place.id; }
  get signal() { return this.#place.scope.signal; }
  get own() { return this.#thread.own[this.#owner]; }
  get agent() { return this.#thread.agent; }
  get agentId() { return this.#thread.agentId; }
  get path() { return this.#thread.path; }
  get parentCall() { return this.#thread.parentCall; }
  get messages() { return this.#thread.state.messages; }
  get plainReply() { return this.#thread.state.plainReply; }
  get answer() { return this.#thread.state.calls.get(this.id)?.answer; }
  get tree() { return this.#thread.run.tree; }
  get journal() { return this.#thread.run.journal; }
  get record() { return (event: Fact) => this.#thread.commit(event); }
  get emit() { return (event: LiveEvent) => this.#thread.emit(event); }

  get pause() {
    return () => {
      const { id: callId, inTool } = this.#place;
      const call = this.#call;
      const open = this.#thread.state.calls.get(callId);
      if (!call || !open) return new Halt({ status: 'paused', asks: [] });
      if (open.started && !inTool && !this.agent.tools.byName.get(call.name)?.tool.replayable) {
                const message = 'The tool ran, but a hook then tried to pause it. Pause before next(), or make it replayable.';
        throw new Failure('plugin', message);
      }
      const id = open.asks ? `${callId}#${open.asks.length + 1}` : callId;
      this.#thread.stage({ type: 'asked', id, callId, name: call.name, args: call.args });
      return new Halt({ status: 'paused', asks: open.asks?.slice(-1) ?? [] });
    };
  }

  get spawn() {
    return (options: ChildOptions, input: Input) => {
      const agentId = `${this.id}/${options.name}${this.#spawned++ ? `.${this.#spawned}` : ''}`;
      return this.#thread.run.spawn(this.#place, agentId, this.agent.child(options), input);
    };
  }
}
