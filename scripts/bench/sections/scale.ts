// Each workload at its usual size and at ten times that. The larger is measured once, as it keeps the server busy.

import { type Bench, interleaved, runWorkload } from '../measure.ts';
import { figure, type Report, table } from '../report.ts';
import { WORKLOAD_NAMES, workloads } from '../workloads.ts';

export async function tenTimes(bench: Bench): Promise<Report> {
  const rows = [['At ten times the size', 'CPU ms', 'Peak MB', 'MB on the wire', 'Growth in CPU', 'Growth in bytes']];
  for (const name of bench.workloads ?? WORKLOAD_NAMES) {
    const [small, large] = [workloads[name](bench.scale), workloads[name](bench.scale * 10)];
    if (small.cold) continue;
    const [usual = {}] = await interleaved([small], bench.repeats, (each) => runWorkload(bench, 'deeploop', each));
    const big = await runWorkload(bench, 'deeploop', large);
    const growth = (key: string) => `${figure(Number(big[key]) / Number(usual[key]), 1)}×`;
    rows.push([
      large.title,
      figure(big.cpu),
      figure(big.memory),
      figure(big.traffic),
      growth('cpu'),
      growth('traffic'),
    ]);
  }
  return { text: table(rows) };
}
