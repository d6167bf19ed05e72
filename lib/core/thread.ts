import type { Definition } from './definition.ts';
import type { Fact, LiveEvent, Source, StoredEvent } from './events.ts';
import { blame } from './hooks.ts';
import type { Plugin } from './plugin.ts';
import type { Run } from './run.ts';
import { reduce, State } from './state.ts';

/** One instance of an agent: its place in a run, its state, and its plugins' states. */
export class Thread implements Source {
  readonly state = new State();
  readonly own: unknown[];
  readonly run: Run;
  readonly agent: Definition;
  readonly agentId: string;
  readonly path: readonly string[];
  readonly parentCall: string | undefined;
  /** Set in the same tick as the last look at the inbox, so that no steering text can slip in unread. */
  answered = false;

  constructor(run: Run, agent: Definition, { agentId, path }: Source, parentCall?: string) {
    this.run = run;
    this.agent = agent;
    this.agentId = agentId;
    this.path = path;
    this.parentCall = parentCall;
    this.own = agent.plugins.map((plugin) => plugin.initial);
  }

  fold(event: StoredEvent): void {
    reduce(this.state, event);
    const { plugins } = this.agent;
    for (let index = 0; index < plugins.length; index++) {
      const plugin = plugins[index] as Plugin;
      try {
        if (plugin.reduce) this.own[index] = plugin.reduce(this.own[index], event);
      } catch (error) {
        throw blame(plugin, 'reduce', error);
      }
    }
  }

  /** Folds an event now, and leaves it for the next commit to write. */
  stage(fact: Fact): void {
    this.run.stage(fact, this);
  }

  /** Folds an event now, and resolves once it is written. If the journal fails, the run is cancelled instead. */
  commit(fact: Fact): Promise<void> {
    this.run.stage(fact, this);
    return this.run.flush();
  }

  emit(event: LiveEvent): void {
    this.run.publish(Object.assign({ path: this.path, agentId: this.agentId }, event));
  }
}
