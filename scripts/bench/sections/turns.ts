// What ten times the history costs.

import { type Bench, inTemporaryFolder, interleaved, probe } from '../measure.ts';
import type { Turns } from '../probes/turns.ts';
import { figure, type Report, table } from '../report.ts';

const CASES = [
  ['memory', 100, 'Turns on a memory journal'],
  ['file', 100, 'Turns on a file journal'],
  ['reads', 1000, 'A cold resume after so many reads'],
] as const;

export async function turns(bench: Bench): Promise<Report> {
  const rows = [];
  for (const [kind, usual, title] of CASES) {
    const counts = [1, 10].map((times) => Math.ceil(usual * bench.scale) * times);
    const measure = (count: number) =>
      inTemporaryFolder((folder) => probe(bench, 'turns', { kind, count, folder } satisfies Turns, { replies: [] }));
    const [few = 0, many = 0] = (await interleaved(counts, bench.repeats, measure)).map(({ cpu }) => Number(cpu));
    rows.push([`${title}: ${figure(counts[0])}`, figure(few, 1), figure(many, 1), `${figure(many / few, 1)}×`]);
  }
  return { text: table([['CPU ms', 'That many', 'Ten times as many', 'Growth'], ...rows]) };
}
