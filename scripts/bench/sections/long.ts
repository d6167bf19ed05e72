// A job far longer than the model's window. It pauses before its last step, and another process finishes it.

import { ok } from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Replier } from 'deeploop/testing';
import { answerOf, argsOf, type Job, resultOf, TOOL } from '../job.ts';
import { type Bench, inTemporaryFolder, interleaved, probe } from '../measure.ts';
import { MB } from '../meter.ts';
import type { Long } from '../probes/long.ts';
import { figure, type Report, table } from '../report.ts';

const contextWindow = 8000;
const planOf = (status: string) => ['Survey', 'Rebuild', 'Report'].map((content) => ({ content, status }));
const write = (status: string) => ({ calls: [{ name: 'write_todos', args: { todos: planOf(status) } }] });

/** The history is cut again and again, so this script counts the steps itself. Its summaries omit the plan. */
function scriptFor(job: Job) {
  const tally = { step: -1, summaries: 0 };
  const replies: Replier = (request, { turns }) => {
    if (!request.tools?.length) return { text: `Summary ${++tally.summaries}: the steps so far went well.` };
    const step = tally.step++;
    if (step < 0) return write('pending');
    if (step > job.steps) return { text: answerOf(job) };
    const shows = (text: string) => turns.some((turn) => turn.role !== 'assistant' && turn.text.includes(text));
    ok(shows(JSON.stringify(planOf('pending'))), `The plan is missing at step ${step}.`);
    ok(step === 0 || shows(resultOf(job, argsOf(job, step - 1))), `The last result is missing at step ${step}.`);
    return step < job.steps ? { calls: [{ name: TOOL.name, args: argsOf(job, step) }] } : write('completed');
  };
  return { tally, replies };
}

const measure = (bench: Bench, steps: number) =>
  inTemporaryFolder(async (folder) => {
    const input = { job: { steps, result: 1024 }, contextWindow, path: join(folder, 'run.jsonl') };
    const { tally, replies } = scriptFor(input.job);
    const half = (resume: boolean) =>
      probe(
        bench,
        'long',
        { ...input, resume } satisfies Long,
        { replies, contextWindow },
        `long ${steps} ${resume ? 'resume' : 'run'}`,
      );
    const [run, resumed] = [await half(false), await half(true)];
    const journal = statSync(input.path).size / MB;
    return { ...run, journal, summaries: tally.summaries, resume: Number(resumed.wall) };
  });

export async function long(bench: Bench): Promise<Report> {
  const sizes = [200, 2000].map((steps) => Math.ceil(steps * bench.scale));
  const medians = await interleaved(sizes, bench.repeats, (steps) => measure(bench, steps));
  return {
    text: table([
      ['Steps', 'Summaries', 'CPU ms', 'Wall ms', 'Peak MB', 'Journal, MB', 'Resume, wall ms'],
      ...medians.map(({ summaries, cpu, wall, memory, journal, resume }, i) => [
        ...[sizes[i], summaries, cpu, wall, memory].map((value) => figure(value)),
        figure(journal, 2),
        figure(resume),
      ]),
    ]),
  };
}
