// How soon the command line is done, and how many requests the scripted server can answer.

import { match } from 'node:assert/strict';
import { withMock } from 'deeploop/testing';
import { type Bench, interleaved, node, runWorkload } from '../measure.ts';
import { stopwatch } from '../meter.ts';
import { figure, type Report, table } from '../report.ts';

export async function commands(bench: Bench): Promise<Report> {
  const cases = [
    { title: 'Node alone', args: ['-p', '1'], prints: /^1$/ },
    { title: '`deeploop --version`', args: [bench.cli, '--version'], prints: /^\d+\.\d+/ },
    {
      title: '`deeploop "task"`, one file tool call and an answer',
      args: [bench.cli, 'Look around.'],
      prints: /^Empty\.$/,
    },
  ];
  const replies = { '*': [{ calls: [{ name: 'list_files' }] }, { text: 'Empty.' }] };
  const starts = await withMock({ replies }, ({ url }) =>
    interleaved(cases, bench.repeats * 3, async ({ args, prints }) => {
      const elapsed = stopwatch();
      const output = await node(args, { OPENAI_BASE_URL: url, OPENAI_MODEL: 'scripted' });
      match(output.trim(), prints);
      return elapsed();
    }),
  );

  const load = { title: 'small requests', job: { steps: 0 }, runs: Math.ceil(30_000 * bench.scale), atOnce: 16 };
  const [served = {}] = await interleaved([load], bench.repeats, async (each) => {
    const elapsed = stopwatch();
    return { ...(await runWorkload(bench, 'bare', each)), serverCpu: elapsed().cpu };
  });
  const cost = figure((Number(served.serverCpu) / load.runs) * 1000);
  const rate = figure((load.runs / Number(served.wall)) * 1000);
  return {
    text: `${table([['From spawn to exit', 'Wall ms'], ...cases.map(({ title }, i) => [title, figure(starts[i]?.wall)])])}

\`mockServer\` answers ${rate} small streamed requests a second, in strict mode, over ${load.atOnce} connections from another process.
Each takes it ${cost} µs of CPU time.`,
  };
}
