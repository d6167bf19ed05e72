// The other ways to run deeploop, against the one that the peers are compared with.

import { type Bench, interleaved, runWorkload } from '../measure.ts';
import { figure, type Report, table } from '../report.ts';
import { workloads } from '../workloads.ts';

export const VARIANTS = {
  deeploop: '`stream`, Chat Completions, undici',
  'deeploop:run': '`run` with `onEvent`',
  'deeploop:responses': 'the Responses API',
  'deeploop:fetch': 'the `fetch` transport',
  'deeploop:zod': 'a zod schema',
  'deeploop:fresh': 'a new agent for each run',
  'deeploop:journal': 'a file journal',
};

export async function interfaces(bench: Bench): Promise<Report> {
  const chosen = (bench.workloads ?? (['steps', 'text'] as const)).map((name) => workloads[name](bench.scale));
  const rows = Object.values(VARIANTS).map((title) => [title]);
  for (const workload of chosen) {
    const medians = await interleaved(Object.keys(VARIANTS), bench.repeats, (variant) =>
      runWorkload(bench, variant, workload),
    );
    for (const [i, { cpu, wall }] of medians.entries()) rows[i]?.push(`${figure(cpu)} / ${figure(wall)}`);
  }
  return { text: table([['CPU ms / wall ms', ...chosen.map(({ title }) => title)], ...rows]) };
}
