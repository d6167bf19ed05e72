// The scripted model. It answers only a client that has sent back the whole history, with the right results in it.

import { deepEqual, ok } from 'node:assert/strict';
import type { Replier, Reply, Turn } from 'deeploop/testing';
import { answerOf, argsOf, type Job, promptFor, resultOf, TOOL } from './job.ts';

const range = (length: number, from = 0) => Array.from({ length }, (_, i) => from + i);
const lastResults = (turns: Turn[]) =>
  turns
    .slice(turns.findLastIndex(({ role }) => role === 'assistant'))
    .flatMap(({ role, text }) => (role === 'tool' ? text : []));

function work(job: Job, step: number, turns: Turn[]): Reply {
  const { steps, calls = 1 } = job;
  const argsAt = (turn: number) => range(calls, turn * calls).map((index) => argsOf(job, index));
  if (step > 0) {
    const results = lastResults(turns);
    for (const args of argsAt(step - 1)) ok(results.includes(resultOf(job, args)), `No result for step ${args.step}.`);
  }
  return step < steps ? { calls: argsAt(step).map((args) => ({ name: TOOL.name, args })) } : { text: answerOf(job) };
}

function delegate({ children = 0, ...child }: Job, step: number, turns: Turn[]): Reply {
  const plan = (status: string) => ({
    calls: [{ name: 'write_todos', args: { todos: range(children).map((i) => ({ content: `Part ${i}`, status })) } }],
  });
  if (step === 0) return plan('in_progress');
  if (step === 2) {
    deepEqual(lastResults(turns), Array(children).fill(answerOf(child)));
    return plan('completed');
  }
  ok(lastResults(turns)[0]?.startsWith('Updated todo list to '), 'The plan was not accepted.');
  if (step === 3) return { text: answerOf(child) };
  const task = (part: number) => ({ subagent_type: 'general-purpose', description: `${promptFor(child, 0)}\n${part}` });
  return { calls: range(children).map((part) => ({ name: 'task', args: task(part) })) };
}

export const replyToJob: Replier = (request, { prompt, step, turns }) => {
  ok(request.stream, 'The request is not streamed.');
  const job: Job = JSON.parse(prompt.split('\n')[0] as string);
  const reply = (job.children ? delegate : work)(job, step, turns);
  return { ...reply, chunkSize: job.delta, interval: job.interval };
};
