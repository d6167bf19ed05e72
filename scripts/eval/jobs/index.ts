import { chain } from './chain.ts';
import { delegation } from './delegation.ts';
import { excel } from './excel.ts';
import { fix } from './fix.ts';
import { oneStep } from './one-step.ts';
import { topics } from './topics.ts';

const byKind = { 'one-step': oneStep, chain, topics, delegation, excel, fix };

export const jobs = Object.entries(byKind).flatMap(([kind, list]) => list.map((job) => ({ ...job, kind })));
