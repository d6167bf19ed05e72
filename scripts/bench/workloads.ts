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

/** `title` has a # where the size goes. A scale multiplies the size. */
const sized =
  (title: string, usual: number, make: (size: number) => Omit<Workload, 'title'>) =>
  (scale: number): Workload => {
    const size = Math.ceil(usual * scale);
    return { title: title.replace('#', size.toLocaleString('en')), ...make(size) };
  };

export const workloads = {
  cold: sized('import to first answer', 1, () => ({ job: { steps: 1 }, runs: 1, cold: true })),
  steps: sized('# runs of 10 tool steps', 100, (runs) => ({ job: { steps: 10 }, runs })),
  long: sized('# steps with 1 KB results', 400, (steps) => ({ job: { steps, result: 1024 }, runs: 1 })),
  text: sized('# text deltas', 50_000, (n) => ({ job: { steps: 0, answer: n * 4, delta: 4 }, runs: 1 })),
  arguments: sized('# KB of arguments in 8-byte deltas', 64, (kb) => ({
    job: { steps: 1, argument: kb * 1024, delta: 8 },
    runs: 1,
  })),
  concurrent: sized('# runs at once, 4 steps each', 500, (runs) => ({ job: { steps: 4 }, runs, atOnce: runs })),
  paced: sized('# streams of 500 deltas, 1 ms apart', 20, (runs) => ({
    job: { steps: 0, answer: 2000, delta: 4, interval: 1 },
    runs,
    atOnce: runs,
  })),
  parallel: sized('# runs of 5 turns, 10 calls a turn', 20, (runs) => ({ job: { steps: 5, calls: 10 }, runs })),
  subagents: sized('# runs: a plan, 8 sub-agents at once', 20, (runs) => ({ job: { steps: 3, children: 8 }, runs })),
};

export type WorkloadName = keyof typeof workloads;
export const WORKLOAD_NAMES = Object.keys(workloads) as WorkloadName[];

/** A small run down the same paths, which loads whatever a runtime loads lazily. */
export const warmUpFor = ({ children }: Job): Job => ({ steps: 2, children: children && 2 });
