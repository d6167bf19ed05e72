// Runs one workload on one runtime, and checks the client's half of the work.

import { answerOf, type Job, promptFor, resultOf, toolCallsIn } from '../job.ts';
import { MB, peakMB, stopwatch } from '../meter.ts';
import type { Runtime } from '../runtimes/runtime.ts';
import type { Probe } from '../worker.ts';
import { type Workload, warmUpFor } from '../workloads.ts';

const probe: Probe<{ runtime: string; workload: Workload }> = async ({ runtime, workload }, url, network) => {
  const [name, variant] = runtime.split(':');
  let [job, toolCalls] = [workload.job, 0];

  const sinceImport = stopwatch();
  const setUp: Runtime = (await import(new URL(`../runtimes/${name}.js`, import.meta.url).href)).default;
  const run = await setUp({
    url,
    variant,
    maxSteps: job.steps + 10,
    work(args) {
      toolCalls++;
      return resultOf(job, args);
    },
  });

  async function perform(next: Job, runs: number, atOnce = 1): Promise<void> {
    [job, toolCalls] = [next, 0];
    const expected = answerOf(job);
    let started = 0;
    const lane = async () => {
      while (started < runs) {
        let streamed = 0;
        const answer = await run(promptFor(job, started++), (text) => {
          streamed += text.length;
        });
        if (answer !== expected) throw new Error(`A wrong answer: ${answer?.slice(0, 200)}`);
        if (streamed < expected.length) throw new Error(`Only ${streamed} characters were streamed.`);
      }
    };
    await Promise.all(Array.from({ length: atOnce }, lane));
    if (toolCalls !== runs * toolCallsIn(job)) throw new Error(`The tool ran ${toolCalls} times.`);
  }

  if (!workload.cold) await perform(warmUpFor(job), 1);
  const trafficBefore = network.traffic();
  const elapsed = workload.cold ? sinceImport : stopwatch();
  await perform(workload.job, workload.runs, workload.atOnce);
  return { ...elapsed(), memory: peakMB(), traffic: (network.traffic() - trafficBefore) / MB };
};

export default probe;
