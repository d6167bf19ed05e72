// The context that hooks and tools are given: a thread, as one plugin may see it from one place.

import type { ChildOptions } from './definition.ts';
import { Failure } from './errors.ts';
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
  readonly inTool?: true;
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
      if (open.progress === 'started' && !inTool && !this.agent.tools.byName.get(call.name)?.tool.replayable) {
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
