// Takes measurements. The scripted server runs in this process, and each measured client in a new one.

import { equal } from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type MockOptions, type Replier, withMock } from 'deeploop/testing';
import { requestsIn } from './job.ts';
import { median } from './meter.ts';
import { replyToJob } from './script.ts';
import type { Stage } from './stage.ts';
import type { Figures } from './worker.ts';
import { type Workload, type WorkloadName, warmUpFor } from './workloads.ts';

export interface Bench extends Stage {
  /** Filters, where given. */
  runtimes?: string[];
  workloads?: WorkloadName[];
  repeats: number;
  /** Multiplies every size. */
  scale: number;
  /** A folder for CPU profiles. */
  profile?: string;
}

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'deeploop-bench-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** Runs Node in an empty folder, and with an empty environment: no keys, proxies or tracing switches. */
export const node = (args: string[], env = {}): Promise<string> =>
  inTemporaryFolder(async (cwd) => {
    const options = { cwd, env: { HOME: cwd, ...env }, timeout: 600_000 };
    return (await promisify(execFile)(process.execPath, args, options)).stdout;
  });

export function probe(bench: Bench, name: string, input: object, server: MockOptions, label = name): Promise<Figures> {
  const flags: string[] = [];
  if (bench.profile) {
    flags.push('--cpu-prof', '--cpu-prof-interval=200', `--cpu-prof-dir=${bench.profile}`);
    flags.push(`--cpu-prof-name=${label.replace(/\W+/g, '-')}.cpuprofile`);
  }
  return withMock({ keepRequests: false, ...server }, async ({ url }) => {
    const output = await node([...flags, bench.worker, name, url, JSON.stringify(input)]);
    return JSON.parse(output.slice(output.lastIndexOf('\n')));
  });
}

export async function runWorkload(bench: Bench, runtime: string, workload: Workload): Promise<Figures> {
  let requests = 0;
  const replies: Replier = (request, context) => {
    requests++;
    return replyToJob(request, context);
  };
  const label = `${runtime} ${workload.title}`;
  const figures = await probe(bench, 'workload', { runtime, workload }, { replies }, label);
  const expected = workload.runs * requestsIn(workload.job);
  equal(requests - (workload.cold ? 0 : requestsIn(warmUpFor(workload.job))), expected, `${label}: model calls`);
  return figures;
}

/** The medians for each case. The cases take turns, so that a slow minute falls on all of them alike. */
export async function interleaved<Case>(
  cases: readonly Case[],
  repeats: number,
  measure: (each: Case) => Promise<Figures>,
): Promise<Figures[]> {
  const samples = cases.map((): Figures[] => []);
  for (let round = 0; round < repeats; round++) {
    for (const [index, each] of cases.entries()) samples[index]?.push(await measure(each));
  }
  return samples.map((taken) =>
    Object.fromEntries(Object.keys(taken[0] ?? {}).map((key) => [key, median(taken.map((one) => one[key] as number))])),
  );
}
