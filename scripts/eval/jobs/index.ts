import type { Job } from '../job.ts';
import { chain } from './chain.ts';
import { delegation } from './delegation.ts';
import { excel } from './excel.ts';
import { fix } from './fix.ts';
import { heldOut } from './held-out.ts';
import { oneStep } from './one-step.ts';
import { topics } from './topics.ts';

const seen = { 'one-step': oneStep, chain, topics, delegation, excel, fix };

const asHalf = (half: 'tune' | 'report', byKind: Record<keyof typeof seen, Job[]>) =>
  Object.entries(byKind).flatMap(([kind, list]) => list.map((job) => ({ ...job, kind, half })));

/** Prompts may be tuned on one half. Only the other is reported. */
export const jobs = [...asHalf('tune', seen), ...asHalf('report', heldOut)];
