import type { Place } from './context.ts';
import type { Definition } from './definition.ts';
import { Failure, failed, messageOf } from './errors.ts';
import type { AgentEvent, Answer, Ending, Fact, Source, StoredEvent } from './events.ts';
import { type Input, messagesOf } from './input.ts';
import { type Journal, memoryJournal } from './journal.ts';
import { copyJson } from './json.ts';
import { runThread } from './loop.ts';
import { Halt } from './plugin.ts';
import { Scope } from './scope.ts';
import type { Start } from './start.ts';
import { Thread } from './thread.ts';
import { reduceTree, Tree } from './tree.ts';
import { SerialWriter } from './writer.ts';

export interface RunOptions {
  signal?: AbortSignal;
  /** Hears each event of the whole tree, a stored one once it is written. It is never awaited, and a throw is ignored. */
  onEvent?: (event: AgentEvent) => unknown;
  /** A new one in memory by default. One that has events continues their conversation. */
  journal?: Journal;
  /** Past this time, the run finishes what is in flight and pauses with no asks. */
  stopAt?: number | Date;
}

export interface ResumeOptions extends RunOptions {
  journal: Journal;
  /** By ask id. An ask with no answer stays open. */
  answers?: Record<string, Answer>;
}

/** How long a cancelled run waits for a hook or model that ignores its signal, in milliseconds. */
const GRACE = 200;
/** And for its journal: longer, since a run that ends with the journal still held cannot be resumed at once. */
const JOURNAL_GRACE = 2000;

/** These failures are the whole tree's, so the call that spawned the failed agent stays open for a resume. */
const HALTS_TREE = ['aborted', 'journal', 'budget'];

/** One `run` or `resume`: it holds the journal, and is the one write path for every thread in the tree. */
export class Run {
  readonly tree = new Tree();
  readonly scope = new Scope();
  readonly options: RunOptions;
  readonly journal: Journal;
  root: Thread | undefined;
  /** An answer that was found invalid only once its call was reached. The run pauses again, and then fails with this. */
  refusal: Failure | undefined;
  readonly #threads = new Map<string, Thread>();
  /** The events of threads that this run has not reached yet. */
  readonly #backlog = new Map<string, StoredEvent[]>();
  /** Who spawned each child in this run, and with what input. */
  readonly #claims = new Map<string, string>();
  readonly #sentEarly: string[] = [];
  #writer: SerialWriter | undefined;
  #ended = false;

  constructor(options: RunOptions) {
    this.options = options;
    this.journal = options.journal ?? memoryJournal();
  }

  get outOfTime(): boolean {
    return this.options.stopAt !== undefined && Date.now() >= Number(this.options.stopAt);
  }

  /** Takes the root agent to an ending, once it is `ready`. Never rejects: a failure is an ending too. */
  async execute(agent: Definition, start: Start, ready: Promise<unknown>): Promise<Ending> {
    const stopFollowing = this.scope.follow(this.options.signal, aborted);
    let ending: Ending;
    try {
      await ready;
      const root = await this.scope.race(this.#open(agent), JOURNAL_GRACE);
      this.root = root;
      try {
        start(root);
      } finally {
        for (const text of this.#sentEarly) root.stage({ type: 'sent', text });
      }
      ending = await this.scope.race(runThread(root, this.scope), GRACE);
    } catch (error) {
      ending = failed(error);
    }
    this.#ended = true;
    this.scope.close();
    if (this.#writer) await this.scope.race(this.#writer.close(), JOURNAL_GRACE).catch(() => {});
    stopFollowing();
    const failure = this.#writer?.failure ?? this.refusal;
    return failure ? failed(failure) : ending;
  }

  /** A child that the journal already knows goes on from its events. */
  async spawn(from: Place, wanted: { id: string; by: string }, agent: Definition, input: Input) {
    const { by } = wanted;
    const claim = by + JSON.stringify(input);
    let agentId = wanted.id;
    while (this.#isAnothers(agentId, by, claim)) agentId += '+';
    this.#claims.set(agentId, claim);

    const path = [...from.thread.path, agent.name];
    const thread = this.#threads.get(agentId) ?? this.#addThread(agent, { agentId, path }, from.id);
    if (!thread.state.inputs) thread.stage({ type: 'input', messages: messagesOf(input, agent.prompts), by });
    const scope = new Scope(from.scope);
    const ending = await runThread(thread, scope);
    scope.close();
    if (ending.status === 'done' || (ending.status === 'failed' && !HALTS_TREE.includes(ending.code))) return ending;
    const halt = new Halt(ending);
    from.halts.push(halt);
    return halt;
  }

  /** After a resume, a child belongs to whoever spawned it, with any input, since an input may hold the time. */
  #isAnothers(agentId: string, by: string, claim: string): boolean {
    const [first] = this.#backlog.get(agentId) ?? [];
    return first?.type === 'input' ? (first.by ?? by) !== by : (this.#claims.get(agentId) ?? claim) !== claim;
  }

  /** Steers the root agent. The text is journalled at once, so it outlives a pause or a crash. */
  send(text: string): void {
    if (typeof text !== 'string' || !text.trim()) throw new TypeError('send takes a text that is not empty.');
    if (this.#ended || this.root?.answered) {
      throw new Error('The run has ended, so the text was not sent. Pass it to a new run with the same journal.');
    }
    if (this.root) void this.root.commit({ type: 'sent', text });
    else this.#sentEarly.push(text);
  }

  stage(fact: Fact, { path, agentId }: Source): void {
    if (this.#ended) return;
    const event = Object.assign({ type: fact.type, path, agentId }, fact);
    this.#writer?.stage(event);
    this.#fold(event);
  }

  flush(): Promise<void> {
    return (this.#writer as SerialWriter).flush();
  }

  /** A listener gets its own copy of a stored event, and may do with it as it likes. */
  publish(event: AgentEvent, stored = false): void {
    try {
      const pending = this.options.onEvent?.(stored ? copyJson(event) : event);
      if (pending instanceof Promise) pending.catch(() => {});
    } catch {
      // A listener's fault is not the run's.
    }
  }

  async #open(agent: Definition): Promise<Thread> {
    try {
      const held = await this.journal.open();
      if (this.#ended) await held.close();
      this.#writer = new SerialWriter(
        held,
        (event) => this.options.onEvent && this.publish(event, true),
        (failure) => this.scope.cancel(failure),
      );
      for (const event of held.events) this.#fold(event);
      // Every other id in the tree extends the root's, so this one makes them all unique.
      const agentId = held.events[0]?.agentId ?? randomId() + randomId();
      return this.#addThread(agent, { agentId, path: [agent.name] });
    } catch (error) {
      throw Failure.from('journal', error, 'The journal could not be opened. ');
    }
  }

  #fold(event: StoredEvent): void {
    reduceTree(this.tree, event);
    const thread = this.#threads.get(event.agentId);
    if (thread) thread.fold(event);
    else if (this.#backlog.has(event.agentId)) this.#backlog.get(event.agentId)?.push(event);
    else this.#backlog.set(event.agentId, [event]);
  }

  #addThread(agent: Definition, source: Source, parentCall?: string): Thread {
    const thread = new Thread(this, agent, source, parentCall);
    for (const event of this.#backlog.get(source.agentId) ?? []) thread.fold(event);
    this.#backlog.delete(source.agentId);
    this.#threads.set(source.agentId, thread);
    return thread;
  }
}

const randomId = (): string => Math.random().toString(36).slice(2, 10);

export const aborted = (cause: unknown): Failure =>
  new Failure('aborted', `The run was aborted (${messageOf(cause)}). Resume it from its journal to continue.`, {
    cause,
  });
