// One agent run as a Temporal workflow. The conversation stays in Postgres; Temporal decides who works on it, and when.

import {
  ActivityCancellationType,
  condition,
  defineQuery,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Answer, Ask, Result } from 'deeploop';
import type { Activities } from './activities.ts';

export interface Progress {
  todos: Result['todos'];
  /** The calls that wait for an `answer` signal. */
  asks: Ask[];
}

export const TASK_QUEUE = 'agents';
export const progress = defineQuery<Progress>('progress');
export const answer = defineSignal<[askId: string, answer: Answer]>('answer');

const { advance } = proxyActivities<Activities>({
  startToCloseTimeout: '1 hour',
  // A worker that is silent for this long is taken for dead, and its run goes to another.
  heartbeatTimeout: '10 seconds',
  retry: { maximumInterval: '10 seconds', maximumAttempts: 20 },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
});

export async function agentRun(prompt: string): Promise<string> {
  let todos: Progress['todos'] = [];
  let asks: Ask[] = [];
  // Kept even if its ask is not known yet: on a replay, a signal can come before the slice that it answers.
  const given = new Map<string, Answer>();
  const unanswered = () => asks.filter(({ id }) => !given.has(id));
  setHandler(progress, () => ({ todos, asks: unanswered() }));
  setHandler(answer, (id, decision) => {
    if (isAnswer(decision) && !given.has(id)) given.set(id, decision);
  });

  // A workflow's id may be used again, but never the id of its first run.
  const { workflowId, firstExecutionRunId } = workflowInfo();
  const threadId = `${workflowId}/${firstExecutionRunId}`;
  while (true) {
    const answers = Object.fromEntries(asks.map(({ id }) => [id, given.get(id) as Answer]));
    const slice = await advance({ threadId, prompt, answers });
    ({ todos, asks = [] } = slice);
    if (slice.answer !== undefined) return slice.answer;
    // No worker is held while a person thinks.
    await condition(() => !unanswered().length);
  }
}

/** A signal cannot be refused. A malformed one is dropped and its ask stays open, or it would fail the run. */
const isAnswer = (it: Answer) =>
  it?.decision === 'edit' ? it.args?.constructor?.name === 'Object' : ['approve', 'reject'].includes(it?.decision);
