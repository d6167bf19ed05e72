import { ok } from 'node:assert/strict';
import { type Bench, probe } from '../measure.ts';
import type { Soak } from '../probes/soak.ts';
import { figure, type Report, table } from '../report.ts';
import { replyToJob } from '../script.ts';

/** Compiled code and type feedback still grow a little after the first count. */
const SLACK_MB = 2;

export async function soak(bench: Bench): Promise<Report> {
  const marks = [1000, 5000, 10_000].map((runs) => Math.ceil(runs * bench.scale));
  const input: Soak = { job: { steps: 10 }, marks, atOnce: 8 };
  const figures = await probe(bench, 'soak', input, { replies: replyToJob });
  const at = (mark: number | undefined, key: string) => Number(figures[`${key} ${mark}`]);

  const text = table([
    ['After', 'Live memory, MB', 'Listeners on the signal', 'Timers', 'Open sockets'],
    ...marks.map((mark) => [
      `${figure(mark * input.job.steps)} steps`,
      figure(at(mark, 'live'), 1),
      ...['listeners', 'timers', 'sockets'].map((key) => figure(at(mark, key))),
    ]),
  ]);
  const last = marks.at(-1);
  ok(at(last, 'live') < at(marks[0], 'live') + SLACK_MB, `Memory leaks.\n${text}`);
  ok(at(last, 'listeners') + at(last, 'timers') === 0, `Listeners or timers leak.\n${text}`);
  ok(at(last, 'sockets') <= input.atOnce * 2, `Sockets leak.\n${text}`);
  return { text };
}
