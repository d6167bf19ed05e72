// Many runs on one agent and one signal, with a count of what is still held afterwards.

import { equal } from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createAgent, defineTool, openai } from 'deeploop';
import { type Args, answerOf, type Job, PARAMETERS, promptFor, resultOf, TOOL } from '../job.ts';
import { MB } from '../meter.ts';
import type { Probe } from '../worker.ts';

export interface Soak {
  job: Job;
  /** How many runs are over at each count. */
  marks: number[];
  atOnce: number;
}

/** What is still reachable, buffers included. */
function liveMB(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc(); gc()');
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / MB;
}

const probe: Probe<Soak> = async ({ job, marks, atOnce }, url, network) => {
  let [runs, steps] = [0, 0];
  const run = (args: Args) => {
    steps++;
    return resultOf(job, args);
  };
  const agent = createAgent({
    model: openai({ model: 'scripted', baseURL: url }),
    tools: [defineTool({ ...TOOL, parameters: PARAMETERS, run })],
  });
  const { signal } = new AbortController();

  async function streamed(prompt: string) {
    const stream = agent.stream(prompt, { signal });
    for await (const _ of stream);
    return stream.result;
  }

  const figures: Record<string, number> = {};
  for (const mark of marks) {
    const lane = async () => {
      while (runs < mark) {
        const prompt = promptFor(job, runs++);
        const { answer } = await (runs % 2 ? streamed(prompt) : agent.run(prompt, { signal }));
        equal(answer, answerOf(job));
      }
    };
    await Promise.all(Array.from({ length: atOnce }, lane));
    equal(steps, mark * job.steps);
    figures[`live ${mark}`] = liveMB();
    figures[`listeners ${mark}`] = getEventListeners(signal, 'abort').length;
    figures[`sockets ${mark}`] = network.sockets().open;
    figures[`timers ${mark}`] = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  }
  return figures;
};

export default probe;
