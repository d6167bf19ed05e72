// One `run` or `resume`. It holds the journal, and is the one write path for every thread in the tree.

import { errorText, refusedAnswer } from './calls.ts';
import {
  type AgentEvent,
  type Answer,
  coded,
  type Ending,
  type Fact,
  Failure,
  failed,
  messageOf,
  type Source,
  type StoredEvent,
  type StoredEvents,
} from './events.ts';
import { blame, type Run, type Thread } from './hooks.ts';
import { type Journal, memoryJournal, serialWriter } from './journal.ts';
import { copyJson, isObject, same } from './json.ts';
import { runThread } from './loop.ts';
import { isRequest, isSystem, type Message } from './model.ts';
import type { CorePrompts, Definition, Input, Plugin } from './plugin.ts';
import { Scope } from './scope.ts';
import {
  initialState,
  initialTree,
  type OpenCall,
  reduce,
  reduceTree,
  resultMessage,
  type State,
  type Tree,
} from './state.ts';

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

/** What is the same for all the runs of one agent. */
export interface Host extends Pick<Run, 'estimate'> {
  readonly agent: Definition;
  /** The root's fold of a journal, kept by its last event, so that the next run folds only what follows. */
  readonly folds: WeakMap<StoredEvent, Pick<Thread, 'state' | 'own'> & { tree: Tree; folded: StoredEvent[] }>;
  messagesOf(input: Input, prompts: CorePrompts): Message[] | Promise<Message[]>;
}

export function createRun(host: Host, { signal, onEvent, journal = memoryJournal(), stopAt = Infinity }: RunOptions) {
  const scope = new Scope();
  const tree = initialTree();
  const threads = new Map<string, Thread>();
  const sentEarly: string[] = [];
  let root: Thread | undefined;
  let writer: ReturnType<typeof serialWriter> | undefined;
  /** The journal or a reducer has failed, so the state no longer matches the stored events. */
  let [writeFailure, isSpoilt]: [Failure?, boolean?] = [];
  let folded: StoredEvent[] = [];
  let ended = false;

  const flush = () => writer?.flush() as Promise<void>;
  const run: Run = {
    tree,
    journal,
    isLate: () => Date.now() >= Number(stopAt),
    isHeard: !!onEvent,
    flush,
    estimate: host.estimate,
    spawn,
  };

  function publish(event: AgentEvent): void {
    try {
      const pending = onEvent?.(event);
      if (pending instanceof Promise) pending.catch(() => {});
    } catch {
      // A listener's fault is not the run's.
    }
  }

  function stage(fact: Fact, { path, agentId }: Source): void {
    if (ended) return;
    const event = Object.assign({ type: fact.type, path, agentId }, fact);
    writer?.stage(event);
    fold(event);
  }

  function fold(event: StoredEvent): void {
    folded.push(event);
    reduceTree(tree, event);
    const thread = threads.get(event.agentId);
    if (thread) foldInto(thread, event);
  }

  function foldInto({ state, own, agent: { plugins } }: Thread, event: StoredEvent): void {
    reduce(state, event);
    for (let index = 0; index < plugins.length; index++) {
      const plugin = plugins[index] as Plugin;
      try {
        if (plugin.reduce) own[index] = plugin.reduce(own[index], event);
      } catch (error) {
        isSpoilt = true;
        throw blame(plugin, 'reduce', error);
      }
    }
  }

  function addThread(agent: Definition, source: Source, parentCall?: string, from?: Pick<Thread, 'state' | 'own'>) {
    const thread: Thread = {
      ...source,
      run,
      agent,
      parentCall,
      state: from?.state ?? initialState(),
      own: from?.own ?? agent.plugins.map((plugin) => plugin.initial),
      isFinishing: false,
      stage: (fact) => stage(fact, source),
      commit(fact) {
        stage(fact, source);
        return flush();
      },
      emit: (event) => publish(Object.assign({ path: source.path, agentId: source.agentId }, event)),
    };
    threads.set(source.agentId, thread);
    for (const event of tree.children.get(source.agentId) ?? []) foldInto(thread, event);
    return thread;
  }

  /**
   * A spawner's children are numbered within its place. It gets back the one that had this input, or else one that an
   * earlier run left unfinished, since an input may hold the time. Otherwise it gets a new one.
   */
  async function spawn(...[from, { by, taken }, agent, input]: Parameters<Run['spawn']>): Promise<Ending> {
    const messages = await host.messagesOf(input, agent.prompts);
    let [sameInput, unfinished]: (string | undefined)[] = [];
    let id = `${from.id}/${agent.name}`;
    for (let count = 2; tree.children.has(id); id = `${from.id}/${agent.name}.${count++}`) {
      const events = tree.children.get(id) as StoredEvent[];
      const first = events[0] as StoredEvents['input'];
      if (taken.includes(id) || (first.by ?? by) !== by) continue;
      if (same(first.messages, messages)) sameInput ??= id;
      if (!threads.has(id) && (events.at(-1) as Ending).status !== 'done') unfinished ??= id;
    }
    const agentId = sameInput ?? unfinished ?? id;
    taken.push(agentId);

    const path = [...from.thread.path, agent.name];
    const thread = threads.get(agentId) ?? addThread(agent, { agentId, path }, from.id);
    if (agentId === id) thread.stage({ type: 'input', messages, by });
    const childScope = new Scope(from.scope);
    const ending = await runThread(thread, childScope);
    childScope.close();
    return ending;
  }

  async function open(): Promise<Thread> {
    try {
      const held = await journal.open();
      if (ended) await held.close();
      // A listener gets its own copy of a stored event, and may do with it as it likes.
      writer = serialWriter(
        held,
        (event) => onEvent && publish(copyJson(event)),
        (failure) => {
          writeFailure = failure;
          scope.cancel(failure);
        },
      );
      const { events } = held;
      const last = events.findLast((event) => host.folds.has(event)) as StoredEvent;
      const found = host.folds.get(last);
      const cached = found?.folded.every((event, index) => event === events[index]) ? found : undefined;
      host.folds.delete(last);
      Object.assign(tree, cached?.tree);
      folded = cached?.folded ?? [];
      // Every other id in the tree extends the root's, so this one makes them all unique.
      const agentId = events[0]?.agentId ?? randomId() + randomId();
      const thread = addThread(host.agent, { agentId, path: [host.agent.name] }, undefined, cached);
      for (const event of events.slice(folded.length)) fold(event);
      return thread;
    } catch (error) {
      throw coded('journal', error, 'The journal could not be opened. ');
    }
  }

  function abort(cause: unknown): void {
    const message = `The run was aborted (${messageOf(cause)}). Resume it from its journal to continue.`;
    scope.cancel(new Failure('aborted', message, { cause }));
  }

  /** Starting and resuming differ only in the events that are staged first. It never rejects: a failure is an ending too. */
  async function execute(start: { input: Input } | Pick<ResumeOptions, 'answers'>, prepare: () => void) {
    // Listening to a derived signal lets any number of runs share the caller's.
    const derived = signal && AbortSignal.any([signal]);
    const onAbort = () => abort(signal?.reason);
    if (derived?.aborted) onAbort();
    derived?.addEventListener('abort', onAbort);
    let ending: Ending;
    try {
      prepare();
      const messages = 'input' in start ? await host.messagesOf(start.input, host.agent.prompts) : [];
      root = await scope.race(open(), JOURNAL_GRACE);
      try {
        if ('input' in start) stageTurn(root, messages);
        else for (const [fact, source] of answerEvents(root, start.answers ?? {})) stage(fact, source);
      } finally {
        for (const text of sentEarly) root.stage({ type: 'sent', text });
      }
      ending = await scope.race(runThread(root, scope), GRACE);
    } catch (error) {
      ending = failed(error);
    }
    ended = true;
    scope.close();
    if (writer) await scope.race(writer.close(), JOURNAL_GRACE).catch(() => {});
    derived?.removeEventListener('abort', onAbort);
    const failure = writeFailure ?? run.badAnswer;
    const cacheFold = () => {
      const last = folded.at(-1);
      if (root && last && !failure && !isSpoilt)
        host.folds.set(last, { state: root.state, own: root.own, tree, folded });
    };
    return { ending: failure ? failed(failure) : ending, root, tree, journal, cacheFold };
  }

  /** Steers the root agent. The text is journalled at once, so it outlives a pause or a crash. */
  function send(text: string): void {
    if (typeof text !== 'string' || !text.trim()) throw new TypeError('send takes a text that is not empty.');
    if (ended || root?.isFinishing) {
      throw new Error('The run has ended, so the text was not sent. Pass it to a new run with the same journal.');
    }
    if (root) void root.commit({ type: 'sent', text });
    else sentEarly.push(text);
  }

  return { execute, send, abort };
}

const randomId = (): string => Math.random().toString(36).slice(2, 10);

const standIn = ({ progress }: OpenCall, prompts: CorePrompts): string =>
  errorText(progress ? prompts.interrupted : prompts.notRun);

/** The history as a caller may send it on. Open calls get stand-in results, here and not in the journal. */
export function historyOf(state: State, prompts: CorePrompts): Message[] {
  const open = [...state.calls.values()].map((call) => resultMessage(call, standIn(call, prompts)));
  return state.system.concat(state.messages, open, inboxOf(state));
}

const inboxOf = ({ inbox }: State): Message[] => inbox.map((content) => ({ role: 'user', content }));

/** A new turn, which gives up on any calls that the last one left open. */
function stageTurn({ state, agent, stage }: Thread, messages: Message[]): void {
  for (const call of [...state.calls.values()].filter(({ result }) => result === undefined)) {
    const { name } = call.toolCall.function;
    stage({ type: 'tool.finished', callId: call.callId, name, content: standIn(call, agent.prompts), isError: true });
  }
  const known = state.messages.concat(inboxOf(state));
  const [system, spoken] = [messages.filter(isSystem), messages.filter((message) => !isSystem(message))];
  // Only what is new is stored. A caller may send the whole history again, or retry a turn that failed: that turn goes on.
  const isBroken = !state.plainReply?.text.trim() && (state.ending?.status ?? 'failed') === 'failed';
  const isRetry = isBroken && standsAt(known, spoken, known.findLastIndex(isRequest) + 1 - spoken.length);
  const repeated = isRetry ? spoken.length : standsAt(spoken, known, 0) ? known.length : 0;
  const replaces = !repeated && spoken.some(({ role }) => role === 'assistant');
  // In `[...result.messages, system, user]`, the first system messages are the last turn's, and only the new one counts.
  const rest = messages.slice(repeated && messages.indexOf(spoken[repeated - 1] as Message) + 1);
  const added = rest.some(isSystem) || !repeated || same(system, state.system) ? rest : [...system, ...rest];
  if (state.inbox.length && !replaces) stage({ type: 'delivered' });
  stage({ type: 'input', messages: added, ...(replaces && { replaces }) });
}

const standsAt = (messages: readonly Message[], part: readonly Message[], start: number): boolean =>
  part.every((message, index) => same(message, messages[start + index]));

/** All the answers are checked before any is kept. Repeating one is harmless, so a caller can retry after a crash. */
function answerEvents({ state, run }: Thread, answers: Record<string, Answer>): [Fact, Source][] {
  if (!state.inputs)
    throw new Failure('journal', 'The journal is empty, so there is nothing to resume. Check its path or id.');
  const { asks } = run.tree;
  return Object.entries(copyJson(answers)).flatMap(([id, answer]) => {
    const ask = asks.get(id);
    if (!ask)
      throw refusedAnswer(
        id,
        `no ask of the user's latest turn has this id. The ids are: ${[...asks.keys()].join(', ') || 'none'}`,
      );
    if (!isAnswer(answer))
      throw refusedAnswer(id, "its decision must be 'approve', 'reject', or 'edit' (the only one with args)");
    if (!ask.answer) return [[{ type: 'answered', id, callId: ask.asked.callId, answer }, ask.asked]];
    if (!same(ask.answer, answer)) throw refusedAnswer(id, 'it already has a different one');
    return [];
  });
}

const isAnswer = (answer: Answer): boolean =>
  answer?.decision === 'edit'
    ? isObject(answer.args)
    : ['approve', 'reject'].includes(answer?.decision) && !('args' in answer && answer.args);
