// One invocation's run, through any number of approvals to an exit status.

import { Console } from 'node:console';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { AgentEvent, Answer, Ask, Journal, Result, RunError } from '../index.ts';
import { fileJournal } from '../node/index.ts';
import { printable, terminalView } from '../progress/index.ts';
import { agentOf } from './agent.ts';
import { askPerson, describeAsk, escaped } from './approve.ts';
import { discardIfUnnamed, journalPath, resumeCommand } from './journals.ts';
import type { Flags } from './main.ts';

type Outcome = Result | (RunError['partial'] & { status: 'failed'; code: RunError['code']; message: string });

/** Each resume counts steps afresh, so without this `--yes` could approve for ever. */
const UNATTENDED_ROUNDS = 100;
const STATUS = { done: 0, failed: 1, paused: 3 };

const print = (text: string) => new Promise<unknown>((written) => process.stdout.write(`${text}\n`, written));
const printJson = (value: object) => print(escaped(JSON.stringify(value)));
const tell = (text: string) => process.stderr.write(`${printable(text)}\n`);

/** Runs the task, or resumes if there is none. Throws only for bad usage. */
export async function session(task: string | undefined, flags: Flags): Promise<number> {
  // Standard output is the answer's alone, whatever a user's module logs.
  globalThis.console = new Console(process.stderr);
  const agent = await agentOf(flags);
  const journal = fileJournal(journalPath(flags));
  const view = terminalView(process.stderr);
  const onEvent = flags.json ? printJson : view.onEvent;
  const { signal, interrupt } = interruptions();
  const options = { journal, signal, onEvent };

  async function answer(asks: Ask[]): Promise<Record<string, Answer>> {
    const answers: Record<string, Answer> = {};
    const present = process.stdin.isTTY && process.stderr.isTTY;
    for (const ask of flags.yes || present ? asks : []) {
      const given = flags.yes ? { decision: 'approve' as const } : await askPerson(ask, signal, interrupt);
      // Whoever leaves halfway expects nothing more to run.
      if (!given) return {};
      answers[ask.id] = given;
    }
    return answers;
  }

  async function work(): Promise<Result> {
    const plan = task || flags.json ? undefined : await lastPlan(journal);
    if (plan) view.onEvent(plan);
    let result = await (task ? agent.run(task, options) : agent.resume({ ...options, answers: answersIn(flags) }));
    for (let round = 0; result.asks?.length && !(flags.yes && round === UNATTENDED_ROUNDS); round++) {
      const answers = await answer(result.asks);
      if (!Object.keys(answers).length) break;
      result = await agent.resume({ ...options, answers });
    }
    return result;
  }

  const outcome = await work()
    .catch((error: RunError): Outcome => {
      if (!error.partial) throw error;
      return { ...error.partial, status: 'failed', code: error.code, message: error.message };
    })
    .finally(view.close);

  const { messages, todoHistory, journal: _, ...summary } = outcome;
  const unfinished = outcome.status !== 'done' && existsSync(journal.path);
  let unwritten: unknown;
  if (flags.json)
    unwritten = await printJson({ type: 'result', ...summary, ...(unfinished && { journal: journal.path }) });
  else if (outcome.status === 'done') {
    if (process.stdout.isTTY) tell('');
    unwritten = await print(printable(outcome.answer));
  }
  if (outcome.status === 'done' && !unwritten) {
    discardIfUnnamed(journal.path, flags);
    return STATUS.done;
  }

  if (signal.aborted) tell('\nInterrupted.');
  else if (outcome.status === 'failed') tell(`\ndeeploop: ${outcome.message}`);
  else if (outcome.status === 'paused') tell(waiting(outcome.asks));
  else tell(`\ndeeploop: The answer could not be written. ${(unwritten as Error).message}`);
  const hopeless = outcome.status === 'failed' && (outcome.code === 'config' || outcome.code === 'journal');
  if (existsSync(journal.path) && !hopeless) tell(`To continue: ${resumeCommand(journal.path, flags)}`);
  if (signal.aborted) return 128 + constants.signals[signal.reason as NodeJS.Signals];
  return outcome.status === 'failed' && outcome.code === 'config' ? 2 : STATUS[outcome.status] || STATUS.failed;
}

/** The first signal stops the run in good order, and a second has its usual effect. So does a reader that goes away. */
function interruptions() {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, function stop() {
      controller.abort(name);
      // Not at once: signal-exit, which a user's agent may load, ends a process that has no other listener.
      setImmediate(() => process.off(name, stop));
    });
  }
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => code === 'EPIPE' && controller.abort('SIGPIPE'));
  process.stderr.on('error', () => {}); // Nobody watching is no reason to stop.
  return { signal: controller.signal, interrupt: () => controller.abort('SIGINT') };
}

const answersIn = ({ approve = [], reject = [] }: Flags): Record<string, Answer> =>
  Object.fromEntries([
    ...approve.map((id) => [id, { decision: 'approve' }]),
    ...reject.map((id) => [id, { decision: 'reject' }]),
  ]);

/** The root agent's list in this turn. If the journal cannot be read, the run will say why. */
async function lastPlan(journal: Journal): Promise<AgentEvent | undefined> {
  const events = await journal.read().catch(() => []);
  const last = events.findLast(({ type, path }) => path.length === 1 && (type === 'todos' || type === 'input'));
  return last?.type === 'todos' ? last : undefined;
}

const waiting = (asks: Ask[]): string =>
  [
    ...asks.map((ask) => `\n${describeAsk(ask)}\n  id: ${ask.id}`),
    asks.length
      ? '\nWaiting for approval. Resume on a terminal, or add --approve <id>, --reject <id> or --yes.'
      : '\nPaused.',
  ].join('\n');
