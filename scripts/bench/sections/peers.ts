// deeploop beside the other runtimes.

import { chart } from '../chart.ts';
import { type Bench, interleaved, runWorkload } from '../measure.ts';
import manifest from '../package.json' with { type: 'json' };
import { figure, type Report, ratio, table } from '../report.ts';
import type { Figures } from '../worker.ts';
import { WORKLOAD_NAMES, workloads } from '../workloads.ts';

const versioned = (title: string, name: keyof typeof manifest.dependencies) =>
  `${title} ${manifest.dependencies[name].replace(/\.\d+$/, '')}`;

export const RUNTIMES: Record<string, string> = {
  bare: 'bare loop',
  deeploop: 'deeploop',
  xsai: versioned('xsai', '@xsai/stream-text'),
  pi: versioned('pi', '@earendil-works/pi-agent-core'),
  'ai-sdk': versioned('AI SDK', 'ai'),
  'openai-agents': versioned('OpenAI Agents', '@openai/agents'),
  deepagents: versioned('deepagents', 'deepagents'),
};

const hasSubagents = (runtime: string) => /^deep(loop|agents)/.test(runtime);
const titleOf = (runtime: string) => RUNTIMES[runtime] ?? runtime;

export async function peers(bench: Bench): Promise<Report> {
  const runtimes = bench.runtimes ?? Object.keys(RUNTIMES);
  const rows: { title: string; by: Map<string, Figures> }[] = [];
  for (const name of bench.workloads ?? WORKLOAD_NAMES) {
    const workload = workloads[name](bench.scale);
    const able = runtimes.filter((runtime) => !workload.job.children || hasSubagents(runtime));
    const repeats = workload.cold ? bench.repeats * 3 : bench.repeats;
    const medians = await interleaved(able, repeats, async (runtime) => {
      const figures = await runWorkload(bench, runtime, workload);
      return { ...figures, time: (workload.cold ? figures.wall : figures.cpu) as number };
    });
    rows.push({ title: workload.title, by: new Map(able.map((runtime, i) => [runtime, medians[i] as Figures])) });
  }

  const tableOf = (heading: string, key: string) =>
    table([
      [heading, ...runtimes.map(titleOf)],
      ...rows.map(({ title, by }) => [
        title,
        ...runtimes.map((runtime) => {
          const [value, ours] = [by.get(runtime)?.[key], by.get('deeploop')?.[key]];
          if (value === undefined) return '';
          return runtime === 'deeploop' || !ours ? figure(value) : `${figure(value)} (${ratio(value, ours)})`;
        }),
      ]),
    ]);
  const panels = rows.map(({ title, by }) => ({
    title,
    bars: [...by].map(([runtime, { time = 0 }]) => ({ label: titleOf(runtime), value: time })),
  }));
  return {
    text: `${tableOf('Time, ms', 'time')}\n\n${tableOf('Peak memory, MB', 'memory')}`,
    files: {
      'performance.svg': chart(
        'Milliseconds of CPU time (first panel: wall time). Shorter is better.',
        panels,
        'deeploop',
      ),
    },
  };
}
