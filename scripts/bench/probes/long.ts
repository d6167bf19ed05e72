// Either half of a long job in a file journal: the work up to an approval, or resuming from there.

import { equal } from 'node:assert/strict';
import { createAgent, defineTool, openai } from 'deeploop';
import { fileJournal } from 'deeploop/node';
import { approval } from 'deeploop/plugins';
import { type Args, answerOf, type Job, PARAMETERS, promptFor, resultOf, TOOL } from '../job.ts';
import { peakMB, stopwatch } from '../meter.ts';
import type { Probe } from '../worker.ts';

export interface Long {
  job: Job;
  contextWindow: number;
  path: string;
  resume: boolean;
}

const probe: Probe<Long> = async ({ job, contextWindow, path, resume }, url) => {
  let steps = 0;
  const run = (args: Args) => {
    steps++;
    return resultOf(job, args);
  };
  const agent = createAgent({
    model: openai({ model: 'scripted', baseURL: url, contextWindow }),
    tools: [defineTool({ ...TOOL, parameters: PARAMETERS, run })],
    plugins: [approval({ tools: ({ args }) => args.step === job.steps - 1 })],
    maxSteps: job.steps * 2 + 10,
  });
  const journal = fileJournal(path);

  const elapsed = stopwatch();
  let result = await (resume ? agent.resume({ journal }) : agent.run(promptFor(job, 0), { journal }));
  equal(result.asks?.length, 1);
  const figures = { ...elapsed(), memory: peakMB() };
  if (resume) {
    result = await agent.resume({ journal, answers: { [`${result.asks?.[0]?.id}`]: { decision: 'approve' } } });
    equal(result.answer, answerOf(job));
  }
  equal(steps, resume ? 1 : job.steps - 1);
  return figures;
};

export default probe;
