import type { Definition } from './definition.ts';
import { Failure, messageOf } from './errors.ts';
import type { AgentEvent, Answer, Done, Ending, Fact, Failed, Source, StoredEvent } from './events.ts';
import { type Input, inputEvent, standIn } from './history.ts';
import type { Place } from './hooks.ts';
import { type Journal, type JournalWriter, memoryJournal } from './journal.ts';
import { copyJson, isObject } from './json.ts';
import { failed, runThread } from './loop.ts';
import { Halt } from './plugin.ts';
import { Scope } from './scope.ts';
import { reduceTree, Tree } from './state.ts';
import { Thread } from './thread.ts';

export interface RunOptions {
  signal?: AbortSignal;
  /** Hears each event of the whole tree. It is never awaited, and what it throws is ignored. */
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

export type Start = { input: Input } | { answers: Record<string, Answer> };

/** How long a cancelled run waits for a hook or model that ignores its signal, in milliseconds. */
const GRACE = 200;

/** These failures are the whole tree's, so the call that spawned the failed agent stays open for a resume. */
const HALTS_TREE = ['aborted', 'journal', 'budget'];

/** One `run` or `resume`: it holds the journal, and is the one write path for every thread in the tree. */
export class Run {
  readonly tree = new Tree();
  readonly journal: Journal;
  readonly scope = new Scope();
  root: Thread | undefined;
  readonly #options: RunOptions;
  readonly #threads = new Map<string, Thread>();
  /** The events of threads that this run has not reached yet. */
  readonly #backlog = new Map<string, StoredEvent[]>();
  readonly #sentEarly: string[] = [];
  readonly #staged: StoredEvent[] = [];
  #writer: JournalWriter | undefined;
  #written = Promise.resolve();
  #journalFailure: Failure | undefined;
  #ended = false;

  constructor(options: RunOptions) {
    this.#options = options;
    this.journal = options.journal ?? memoryJournal();
  }

  get outOfTime(): boolean {
    return this.#options.stopAt !== undefined && Date.now() >= Number(this.#options.stopAt);
  }

  get listening(): boolean {
    return this.#options.onEvent !== undefined;
  }

  /** Runs the root agent on new input, or resumes it with answers. Never rejects: a failure is an ending too. */
  async execute(agent: Definition, start: Start, ready: Promise<unknown>): Promise<Ending> {
    const stopWatching = this.#watch(this.#options.signal);
    const work = async () => {
      await ready;
      const root = await this.#open(agent);
      if ('input' in start) this.#accept(root, start.input);
      else this.#answer(root, start.answers);
      this.root = root;
      for (const text of this.#sentEarly) root.stage({ type: 'sent', text });
      return this.#withGrace(runThread(root, this.scope));
    };
    const ending = await work().catch(failed);
    stopWatching();
    this.#ended = true;
    this.scope.close();
    await this.flush();
    try {
      await this.#writer?.close();
    } catch (error) {
      this.#failJournal(error);
    }
    return this.#journalFailure ? failed(this.#journalFailure) : ending;
  }

  async spawn(from: Place, agentId: string, agent: Definition, input: Input): Promise<Done | Failed | Halt> {
    const path = [...from.thread.path, agent.name];
    const thread = this.#threads.get(agentId) ?? this.#thread(agent, { agentId, path }, from.id);
    if (!thread.state.inputs) thread.stage(inputEvent(input, agent.prompts));
    const scope = new Scope(from.scope);
    const ending = await runThread(thread, scope);
    scope.close();
    const halts = ending.status === 'paused' || (ending.status === 'failed' && HALTS_TREE.includes(ending.code));
    return halts ? new Halt(ending) : ending;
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
    this.#staged.push(event);
    this.#fold(event);
  }

  /** Writes are serial, and events staged during one go out together in the next. Listeners hear only what is written. */
  flush(): Promise<void> {
    if (this.#staged.length) this.#written = this.#written.then(() => this.#write(this.#staged.splice(0)));
    return this.#written;
  }

  publish(event: AgentEvent): void {
    try {
      const pending = this.#options.onEvent?.(event);
      if (pending instanceof Promise) pending.catch(() => {});
    } catch {
      // A listener's fault is not the run's.
    }
  }

  async #write(events: StoredEvent[]): Promise<void> {
    if (!events.length || this.#journalFailure) return;
    try {
      await this.#writer?.append(events);
    } catch (error) {
      return this.#failJournal(error);
    }
    for (const event of events) this.publish(event);
  }

  #failJournal(error: unknown): void {
    this.#journalFailure ??= Failure.from('journal', error, 'The journal could not be written. ');
    this.scope.cancel(this.#journalFailure);
  }

  #fold(event: StoredEvent): void {
    reduceTree(this.tree, event);
    const thread = this.#threads.get(event.agentId);
    if (thread) thread.fold(event);
    else if (this.#backlog.has(event.agentId)) this.#backlog.get(event.agentId)?.push(event);
    else this.#backlog.set(event.agentId, [event]);
  }

  #thread(agent: Definition, source: Source, parentCall?: string): Thread {
    const thread = new Thread(this, agent, source, parentCall);
    for (const event of this.#backlog.get(source.agentId) ?? []) thread.fold(event);
    this.#backlog.delete(source.agentId);
    this.#threads.set(source.agentId, thread);
    return thread;
  }

  async #open(agent: Definition): Promise<Thread> {
    try {
      this.#writer = await this.journal.open();
      for (const event of this.#writer.events) this.#fold(event);
    } catch (error) {
      throw Failure.from('journal', error, 'The journal could not be opened. ');
    }
    // Every other id in the tree extends the root's, so this one makes them all unique.
    const agentId = this.#writer.events[0]?.agentId ?? randomId() + randomId();
    return this.#thread(agent, { agentId, path: [agent.name] });
  }

  /** A new turn gives up on the calls that the last one left open. */
  #accept(root: Thread, input: Input): void {
    const event = inputEvent(input, root.agent.prompts);
    for (const call of [...root.state.calls.values()].filter(({ result }) => result === undefined)) {
      const content = standIn(call, root.agent.prompts);
      root.stage({
        type: 'tool.finished',
        callId: call.callId,
        name: call.toolCall.function.name,
        content,
        isError: true,
      });
    }
    root.stage(event);
  }

  /** All the answers are checked before any is kept. Repeating one is harmless, so a caller can retry after a crash. */
  #answer(root: Thread, answers: Record<string, Answer>): void {
    if (!root.state.inputs) throw new Failure('journal', 'The journal is empty, so there is nothing to resume.');
    const fresh = Object.entries(copyJson(answers)).flatMap(([callId, answer]) => {
      const ask = this.tree.asks.get(callId);
      const refuse = (why: string) => new Failure('config', `The answer to "${callId}" was not taken: ${why}.`);
      if (!ask) throw refuse(`no ask has this id. The ids are: ${[...this.tree.asks.keys()].join(', ') || 'none'}`);
      if (!isAnswer(answer)) throw refuse("its decision must be 'approve', 'edit' with args, or 'reject'");
      if (!ask.answer) return [{ callId, answer, asker: ask.asker }];
      if (JSON.stringify(ask.answer) !== JSON.stringify(answer)) throw refuse('it already has a different one');
      return [];
    });
    for (const { callId, answer, asker } of fresh) this.stage({ type: 'answered', callId, answer }, asker);
  }

  #watch(signal: AbortSignal | undefined): () => void {
    // Listening to a derived signal lets any number of runs share the caller's.
    const derived = signal && AbortSignal.any([signal]);
    const abort = () => {
      const message = `The run was aborted (${messageOf(signal?.reason)}). Resume it from its journal to continue.`;
      this.scope.cancel(new Failure('aborted', message, { cause: signal?.reason }));
    };
    if (derived?.aborted) abort();
    derived?.addEventListener('abort', abort);
    return () => derived?.removeEventListener('abort', abort);
  }

  #withGrace(work: Promise<Ending>): Promise<Ending> {
    return new Promise((resolve, reject) => {
      let timer: ReturnType<typeof setTimeout> | undefined;
      this.scope.onCancel = () => {
        if (!this.#ended) timer = setTimeout(reject, GRACE, this.scope.reason);
      };
      work.then(resolve, reject).finally(() => clearTimeout(timer));
      if (this.scope.reason) this.scope.onCancel();
    });
  }
}

const randomId = (): string => Math.random().toString(36).slice(2, 10);

const isAnswer = (answer: Answer): boolean =>
  answer?.decision === 'edit' ? isObject(answer.args) : ['approve', 'reject'].includes(answer?.decision);
