// The context that hooks and tools are given: a thread, as one plugin may see it from one place.

import { answerTo, ask, type Consent, type Guard, judge, TOOL } from './asks.ts';
import type { ChildOptions } from './definition.ts';
import type { Fact, LiveEvent } from './events.ts';
import type { Input } from './input.ts';
import { type Call, type Context, Halt } from './plugin.ts';
import type { Scope } from './scope.ts';
import type { Thread } from './thread.ts';

/** Where in a thread a hook or tool is running. */
export interface Place {
  readonly thread: Thread;
  readonly id: string;
  readonly scope: Scope;
  /** What `pause` and `spawn` have given out here. Each stops this place, even if its receiver drops it. */
  readonly halts: Halt[];
  readonly consent?: Consent;
  readonly inTool?: true;
}

/** One halt for several, and for `outcome` if that is one: a failure, or else a pause with every ask. */
export function oneHalt(given: readonly Halt[], outcome?: unknown): Halt | undefined {
  const halts = outcome instanceof Halt ? [outcome, ...given] : given;
  if (halts.length < 2) return halts[0];
  const asks = new Set(halts.flatMap(({ ending }) => (ending.status === 'paused' ? ending.asks : [])));
  return halts.find(({ ending }) => ending.status === 'failed') ?? new Halt({ status: 'paused', asks: [...asks] });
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
  get answer() { return this.#call && answerTo(this.#place, this.#by, this.#call); }
  get tree() { return this.#thread.run.tree; }
  get journal() { return this.#thread.run.journal; }
  get record() { return (event: Fact) => this.#thread.commit(event); }
  get emit() { return (event: LiveEvent) => this.#thread.emit(event); }
  get pause() { return () => ask(this.#place, this.#by, this.#call); }

  get pauseIf() {
    return async (filter: Guard['filter']) => {
      const guard = { by: this.#by, filter, judged: this.#call };
      if (!guard.judged) throw new TypeError('pauseIf is for a tool or a wrapTool.');
      this.#place.consent?.guards.push(guard);
      return judge(this.#place, guard, guard.judged);
    };
  }

  get spawn() {
    return (options: ChildOptions, input: Input) => {
      const id = `${this.id}/${options.name}${this.#spawned++ ? `.${this.#spawned}` : ''}`;
      return this.#thread.run.spawn(this.#place, { id, by: this.#by }, this.agent.child(options), input);
    };
  }

  /** Names the holder of this context in the journal. Plugins with other names may come and go before a resume. */
  get #by(): string {
    if (this.#place.inTool) return TOOL;
    const names = this.agent.plugins.slice(0, this.#owner + 1).map(({ name = 'plugin' }) => name);
    return `${names.at(-1)} ${names.filter((name) => name === names.at(-1)).length}`;
  }
}
