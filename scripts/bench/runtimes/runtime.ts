import type { Args } from '../job.ts';

export interface Setup {
  url: string;
  /** More than the job needs. */
  maxSteps: number;
  work(args: Args): string;
  /** What follows the colon in `deeploop:fetch`. */
  variant?: string;
}

/** Streams one run to `onText`, and gives its answer. */
export type Run = (prompt: string, onText: (text: string) => void) => Promise<string | undefined>;

export type Runtime = (setup: Setup) => Run | Promise<Run>;
