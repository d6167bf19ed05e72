import type { Job } from './job.ts';

export interface Workload {
  title: string;
  job: Job;
  runs: number;
  /** Runs in flight at a time. */
  atOnce?: number;
  /** No warm-up, and the clock starts before the import. */
  cold?: boolean;
}

const count = (n: number) => n.toLocaleString('en');

/** Each takes a scale, which multiplies the size that its title names first. */
export const workloads = {
  cold: (): Workload => ({ title: 'import to first answer', job: { steps: 1 }, runs: 1, cold: true }),
  steps: (x: number): Workload => ({
    title: `${count(100 * x)} runs of 10 tool steps`,
    job: { steps: 10 },
    runs: 100 * x,
  }),
  long: (x: number): Workload => ({
    title: `${count(400 * x)} steps with 1 KB results`,
    job: { steps: 400 * x, result: 1024 },
    runs: 1,
  }),
  text: (x: number): Workload => ({
    title: `${count(50_000 * x)} text deltas`,
    job: { steps: 0, answer: 200_000 * x, delta: 4 },
    runs: 1,
  }),
  arguments: (x: number): Workload => ({
    title: `${count(64 * x)} KB of arguments in 8-byte deltas`,
    job: { steps: 1, argument: 65_536 * x, delta: 8 },
    runs: 1,
  }),
  concurrent: (x: number): Workload => ({
    title: `${count(500 * x)} runs at once, 4 steps each`,
    job: { steps: 4 },
    runs: 500 * x,
    atOnce: 500 * x,
  }),
  paced: (x: number): Workload => ({
    title: `${count(20 * x)} streams of 500 deltas, 1 ms apart`,
    job: { steps: 0, answer: 2000, delta: 4, interval: 1 },
    runs: 20 * x,
    atOnce: 20 * x,
  }),
  parallel: (x: number): Workload => ({
    title: `${count(20 * x)} runs of 5 turns, 10 calls a turn`,
    job: { steps: 5, calls: 10 },
    runs: 20 * x,
  }),
  subagents: (x: number): Workload => ({
    title: `${count(20 * x)} runs: a plan, 8 sub-agents at once`,
    job: { steps: 3, children: 8 },
    runs: 20 * x,
  }),
};

export type WorkloadName = keyof typeof workloads;

/** A small run down the same paths, which loads whatever a runtime loads lazily. */
export const warmUpFor = ({ children }: Job): Job => ({ steps: 2, children: children && 2 });
