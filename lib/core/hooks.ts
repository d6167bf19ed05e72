// Where plugins and tools run, the context that they get there, and how their hooks compose.

import type { ValidCall } from './arguments.ts';
import {
  type Answer,
  coded,
  type Ending,
  type Fact,
  type Failed,
  Failure,
  type Paused,
  type Source,
} from './events.ts';
import type { Journal } from './journal.ts';
import { copyJson, same } from './json.ts';
import type { LiveEvent, ModelRequest, Reply } from './model.ts';
import {
  type Call,
  type ChildOptions,
  type Context,
  type Definition,
  Halt,
  type Input,
  type Plugin,
  type Step,
} from './plugin.ts';
import type { Scope } from './scope.ts';
import type { State, Tree } from './state.ts';

/** What the threads of one `run` or `resume` share. */
export interface Run {
  readonly tree: Tree;
  readonly journal: Journal;
  /** Whether `stopAt` has passed. */
  isLate(): boolean;
  /** Whether anyone listens to its events. */
  readonly isHeard: boolean;
  /** An answer that was found invalid only once its call was reached. The run pauses again, and then fails with this. */
  badAnswer?: Failure;
  /** Resolves once all that is staged is written. If the journal fails, the run is cancelled instead. */
  flush(): Promise<void>;
  estimate(request: ModelRequest, reply: Reply): number;
  /** `taken` lists the children that this spawner already has. */
  spawn(from: Place, spawner: { by: string; taken: string[] }, agent: Definition, input: Input): Promise<Ending>;
}

/** One instance of an agent: its place in a run, its state, and its plugins' states. */
export interface Thread extends Source {
  readonly run: Run;
  readonly agent: Definition;
  readonly state: State;
  readonly own: unknown[];
  readonly parentCall: string | undefined;
  /** Set in the same tick as the last look at the inbox, so that no steering text can slip in unread. */
  isFinishing: boolean;
  /** Folds an event now, and leaves it for the next commit to write. */
  stage(fact: Fact): void;
  /** Folds an event now, and resolves once it is written. */
  commit(fact: Fact): Promise<void>;
  emit(event: LiveEvent): void;
}

/** Where in a thread a hook or tool is running: around the agent, around one step, or in one call. */
export interface Place {
  readonly thread: Thread;
  readonly id: string;
  readonly scope: Scope;
  /** The pauses and failures that have arisen here. Each stops this place, whatever its hooks return. */
  readonly stops: (Paused | Failed)[];
  readonly consent?: Consent;
}

/** What one attempt at a call knows of its approvals. `by` names an asker, and is missing in older journals. */
export interface Consent {
  /** The call as the outermost hook gets it. */
  readonly call: ValidCall;
  readonly grants: (Call & { by: string | undefined; answer: Answer })[];
  /** Each filter given to `pauseIf`, with the form of the call that it has judged. */
  readonly guards: { by: string | undefined; filter: (call: Call) => unknown; judged?: Call }[];
}

/** Names the tool itself, as an asker or a spawner. */
export const TOOL = 'tool';

/** One ending for several: a failure, or else a pause with every ask. */
export function merged(stops: readonly (Paused | Failed)[]): Paused | Failed | undefined {
  if (stops.length < 2) return stops[0];
  const asks = new Set(stops.flatMap((stop) => (stop.status === 'paused' ? stop.asks : [])));
  return stops.find(({ status }) => status === 'failed') ?? { status: 'paused', asks: [...asks] };
}

/** What stops a place, once its hook or tool has given `outcome`. */
export const stopOf = ({ stops }: Place, outcome?: unknown): Paused | Failed | undefined =>
  merged(outcome instanceof Halt ? [outcome.ending, ...stops] : stops);

export function halt({ stops }: Place, ending: Paused | Failed): Halt {
  stops.push(ending);
  return new Halt(ending);
}

/** An answer counts only for whoever asked, and only for the arguments that were shown. */
const answerTo = ({ consent }: Place, by: string | undefined, { name, args }: Call): Answer | undefined =>
  consent?.grants.findLast((grant) => (grant.by ?? by) === by && grant.name === name && same(grant.args, args))?.answer;

function ask(place: Place, by: string | undefined, call?: Call): Halt {
  const { thread, id: callId, consent } = place;
  const open = thread.state.calls.get(callId);
  if (call && open && consent) {
    if (open.progress === 'started' && by !== TOOL && !thread.agent.tools.byName.get(call.name)?.tool.replayable) {
      const message = 'The tool ran, but a hook then tried to pause it. Pause before next(), or make it replayable.';
      throw new Failure('plugin', message);
    }
    const id = open.asks.length ? `${callId}#${open.asks.length + 1}` : callId;
    const settled = JSON.parse(consent.call.json);
    const made = !same(settled, consent.call.input) && { settled };
    thread.stage({ type: 'asked', id, callId, name: call.name, args: copyJson(call.args), by, ...made });
  }
  return halt(place, { status: 'paused', asks: open?.asks.slice(-1).map(({ ask }) => ask) ?? [] });
}

export async function judge(place: Place, { by, filter }: Consent['guards'][number], call: Call) {
  if (!answerTo(place, by, call) && (await filter(call))) return ask(place, by, call);
}

/** Several are made in every step, so each member is a getter that costs nothing until used. All survive destructuring. */
// biome-ignore format: a table
export class PlaceContext implements Context {
  readonly #place: Place;
  readonly #thread: Thread;
  readonly #owner: number;
  readonly #call: Call | undefined;
  readonly #isTool: boolean | undefined;
  #children: string[] | undefined;

  constructor(place: Place, owner: number, call?: Call, isTool?: boolean) {
    this.#place = place;
    this.#thread = place.thread;
    this.#owner = owner;
    this.#call = call;
    this.#isTool = isTool;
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
  get answer() { return this.#call && answerTo(this.#place, this.#by, this.#call); }
  get tree() { return this.#thread.run.tree; }
  get journal() { return this.#thread.run.journal; }
  get record() { return (event: Fact) => this.#thread.commit(copyJson(event)); }
  get emit() { return this.#thread.emit; }
  get pause() { return () => ask(this.#place, this.#by, this.#call); }

  get pauseIf() {
    return (filter: (call: Call) => unknown) => {
      const guard = { by: this.#by, filter, judged: this.#call as Call };
      this.#place.consent?.guards.push(guard);
      return judge(this.#place, guard, guard.judged);
    };
  }

  get spawn() {
    return async (options: ChildOptions, input: Input) => {
      this.#children ??= [];
      const spawner = { by: this.#by, taken: this.#children };
      const ending = await this.#thread.run.spawn(this.#place, spawner, this.agent.child(options), input);
      // These failures are the whole tree's, so the spawner's call stays open for a resume.
      const isOver = ending.status === 'done' || (ending.status === 'failed' && !/aborted|journal|budget/.test(ending.code));
      return isOver ? ending : halt(this.#place, ending);
    };
  }

  /** Names the holder of this context in the journal. Plugins with other names may come and go before a resume. */
  get #by(): string {
    if (this.#isTool) return TOOL;
    const names = this.agent.plugins.slice(0, this.#owner + 1).map(({ name = 'plugin' }) => name);
    return `${names.at(-1)} ${names.filter((name) => name === names.at(-1)).length}`;
  }
}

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
  coded('plugin', error, `The ${hook} of ${name ? `plugin "${name}"` : 'a plugin'} failed: `);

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
