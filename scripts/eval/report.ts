// Markdown tables. Trials of one job are alike, so every interval takes the job, not the trial, as its unit.

import type { Job } from './job.ts';
import { mean, signTest, standardError, wilson } from './statistics.ts';
import type { Saved } from './store.ts';

type Listed = Pick<Job, 'id' | 'shouldPlan'> & { kind: string };
type Measure = (trial: Saved) => number | boolean | undefined;

const passed: Measure = ({ failure }) => failure === undefined;

const table = (header: string[], rows: string[][]) =>
  [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

function rate(values: number[]): string {
  if (!values.length || values.some(Number.isNaN)) return '–';
  const [middle, low, high] = [mean(values), ...wilson(mean(values), values.length)].map((x) => Math.round(x * 100));
  return `${middle}% (${low}–${high})`;
}

function amount(values: number[], digits = 0): string {
  if (values.some(Number.isNaN)) return '–';
  return mean(values).toFixed(digits) + (values.length > 1 ? ` ± ${standardError(values).toFixed(digits)}` : '');
}

export function report(saved: Saved[], allJobs: Listed[], names: string[]): string {
  // Only what every contender has finished, or a stopped evaluation would compare them on different jobs.
  const finished = new Set(saved.map(({ job, trial, contender }) => `${job} ${trial} ${contender}`));
  const trials = saved.filter(({ job, trial }) => names.every((name) => finished.has(`${job} ${trial} ${name}`)));
  const jobs = allJobs.filter(({ id }) => trials.some(({ job }) => job === id));
  if (!jobs.length) return 'No job has been finished by every contender yet.';

  const trialsOf = (name: string, among: Listed[]) =>
    trials.filter(({ contender, job }) => contender === name && among.some(({ id }) => id === job));
  const byJob = (name: string, measure: Measure, among = jobs) =>
    among.map((job) => mean(trialsOf(name, [job]).map((trial) => Number(measure(trial)))));
  const planned = (name: string, should: boolean) => {
    const among = jobs.filter(({ shouldPlan }) => shouldPlan === should);
    return rate(byJob(name, (trial) => trial.planned, among));
  };

  const totals = names.map((name) => [
    name,
    rate(byJob(name, passed)),
    amount(
      byJob(name, (trial) => trial.calls),
      1,
    ),
    amount(byJob(name, (trial) => trial.tokens)),
    amount(byJob(name, (trial) => trial.seconds)),
    planned(name, true),
    planned(name, false),
  ]);

  const counts = names.map((name) => {
    const own = trialsOf(name, jobs);
    const [right, failed] = [own.filter(passed), own.filter((trial) => !passed(trial))];
    const tokensPerPass = own.reduce((sum, { tokens }) => sum + Number(tokens), 0) / right.length;
    const wrong = failed.filter(({ answer }) => answer).length;
    const cells = [right.length, wrong, failed.length - wrong];
    return [name, ...cells.map(String), Number.isFinite(tokensPerPass) ? tokensPerPass.toFixed(0) : '–'];
  });

  const kinds = [...new Set(jobs.map(({ kind }) => kind))].map((kind) => {
    const among = jobs.filter((job) => job.kind === kind);
    const score = (own: Saved[]) => `${own.filter(passed).length}/${own.length}`;
    return [kind, ...names.map((name) => score(trialsOf(name, among)))];
  });

  const [first = '', ...others] = names;
  const pairs = others.map((name) => {
    const theirs = byJob(name, passed);
    const margins = byJob(first, passed).map((ours, index) => Math.sign(ours - Number(theirs[index])));
    const [wins = 0, losses = 0] = [1, -1].map((sign) => margins.filter((margin) => margin === sign).length);
    const tokens = (of: string) => mean(byJob(of, (trial) => trial.tokens));
    const ratio = tokens(first) / tokens(name);
    return [name, `${wins}`, `${losses}`, signTest(wins, losses).toFixed(2), ratio ? `${ratio.toFixed(2)}×` : '–'];
  });

  const columns = ['Success', 'Model calls', 'Tokens', 'Seconds', 'Planned, needed', 'Planned, needless'];
  return [
    `Jobs: ${jobs.length}. Trials for each contender: ${trialsOf(first, jobs).length}. Rates have a 95% interval, and means a standard error.`,
    table(['Contender', ...columns], totals),
    table(['Trials', 'Passed', 'Done but wrong', 'No answer', 'Tokens for each pass'], counts),
    table(['Passed', ...names], kinds),
    ...(pairs.length ? [table([`${first} against`, 'Jobs won', 'Jobs lost', 'Sign test p', 'Tokens'], pairs)] : []),
  ].join('\n\n');
}
