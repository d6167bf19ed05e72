import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Agent, type Answer, RunError } from 'deeploop';
import { type Pool, postgresJournal } from 'deeploop/postgres';

/** In milliseconds. The progress query is as fresh as the last slice. */
const SLICE = 30_000;
/** Another try can cure these. The rest are the agent's own verdict. */
const RETRIED = ['journal', 'model', 'aborted'];

export type Activities = ReturnType<typeof activities>;

export const activities = (agent: Agent, pool: Pool) => ({
  /** Takes a run to its next pause or its end. Safe to repeat: the journal knows what has been done. */
  async advance({ threadId, prompt, answers }: { threadId: string; prompt: string; answers: Record<string, Answer> }) {
    const activity = Context.current();
    // On a timer, since a model or a tool may be silent for minutes. Cancellation comes back on a heartbeat.
    const heart = setInterval(() => activity.heartbeat(), 1000);
    try {
      const journal = postgresJournal(pool, threadId);
      const options = { signal: activity.cancellationSignal, stopAt: Date.now() + SLICE };
      const result = await startOrResume(agent, prompt, { journal, answers, ...options });
      return { answer: result.answer, asks: result.asks, todos: result.todos };
    } catch (error) {
      activity.cancellationSignal.throwIfAborted();
      if (!(error instanceof RunError)) throw error;
      const { message, code } = error;
      throw ApplicationFailure.create({ message, type: code, nonRetryable: !RETRIED.includes(code) });
    } finally {
      clearInterval(heart);
    }
  },
});

/** Chooses while it holds the journal. Otherwise an earlier try that is still alive could start the run in between. */
async function startOrResume(agent: Agent, prompt: string, { answers, ...options }: Parameters<Agent['resume']>[0]) {
  const writer = await options.journal.open();
  const held = { ...options, journal: { read: options.journal.read, open: async () => writer } };
  const run = writer.events.length ? agent.resume({ ...held, answers }) : agent.run(prompt, held);
  return run.finally(writer.close); // A run with a malformed schema never gets as far as its journal.
}
