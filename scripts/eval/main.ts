import { spawnSync } from 'node:child_process';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { printable } from 'deeploop/progress';
import { missingPython } from '../examples/python.ts';
import { startLocalModel } from '../local-model.ts';
import { contenders } from './contenders.ts';
import { jobs as allJobs } from './jobs/index.ts';
import type { Endpoint } from './meter.ts';
import { report } from './report.ts';
import { openStore } from './store.ts';
import { sandboxFor } from './tools.ts';
import { runTrial } from './trial.ts';

const HELP = `Usage: npm run eval -- [options]
Runs small jobs on OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY. Stop it at any time; the same command continues.

  --local            use llama.cpp and LOCAL_MODEL instead
  --jobs LIST        ids, kinds, languages or halves (tune, report); all by default
  --contenders LIST  ${Object.keys(contenders).join(',')}
  --trials N         for each job and contender (1)
  --parallel N       trials at once, for a server that batches requests (1)
  --body JSON        more fields for each request, such as '{"temperature":0}'
  --max-calls N      model calls in one trial (30)
  --minutes N        for one trial (15)
  --out FOLDER       for results and transcripts (by default in your cache folder)
  --report           print the tables for --out, and run nothing
  --no-sandbox       run the model's Python without bubblewrap`;

const OPTIONS = {
  local: { type: 'boolean' },
  jobs: { type: 'string', default: 'tune,report' },
  contenders: { type: 'string', default: Object.keys(contenders).join() },
  trials: { type: 'string', default: '1' },
  parallel: { type: 'string', default: '1' },
  body: { type: 'string', default: '{}' },
  'max-calls': { type: 'string', default: '30' },
  minutes: { type: 'string', default: '15' },
  out: { type: 'string' },
  report: { type: 'boolean' },
  'no-sandbox': { type: 'boolean' },
  help: { type: 'boolean' },
} as const;

async function main(): Promise<void> {
  const { values } = parseArgs({ options: OPTIONS });
  if (values.help) return console.log(HELP);
  const tagsOf = ({ id, kind, language, half }: (typeof allJobs)[number]) => [half, language, kind, id];
  const tags = listOf('jobs', values.jobs, allJobs.flatMap(tagsOf));
  const jobs = allJobs.filter((job) => tagsOf(job).some((tag) => tags.includes(tag)));
  const names = listOf('contenders', values.contenders, Object.keys(contenders));
  const out = values.out && resolve(process.env.INIT_CWD ?? '', values.out);
  if (values.report) {
    if (!out) throw new Error('--report needs --out.');
    return print(openStore(out));
  }

  const [trials, parallel] = [countOf('trials', values.trials), countOf('parallel', values.parallel)];
  const [maxCalls, minutes] = [countOf('max-calls', values['max-calls']), countOf('minutes', values.minutes)];
  const sandbox = !values['no-sandbox'];
  const body = bodyOf(values.body);
  if (jobs.some((job) => [job, ...(job.subagents ?? [])].some(usesPython))) await checkPython(sandbox);
  const loaded = new Map(await Promise.all(names.map(async (name) => [name, await contenders[name]?.()] as const)));

  const endpoint = { ...(values.local ? await startLocalModel() : fromEnvironment()), body };
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const folder = out || join(cache, 'deeploop', 'eval', endpoint.model.replace(/[^\w.-]+/g, '-'));
  const store = openStore(folder, { model: endpoint.model, body, maxCalls, minutes });
  console.error(`Results and transcripts: ${folder}`);

  const queue = Array.from({ length: trials }, (_, index) => index + 1).flatMap((trial) =>
    jobs.flatMap((job) => [...loaded].map(([name, contender]) => ({ trial, job, name, contender }))),
  );
  const untaken = queue.values();
  async function work(): Promise<void> {
    for (const { trial, job, name, contender } of untaken) {
      const key = { job: job.id, contender: name, trial };
      if (!contender || store.has(key)) continue;
      const result = await runTrial(job, contender, endpoint, { maxCalls, minutes, sandbox });
      store.add({ ...key, ...result });
      const verdict = result.failure === undefined ? 'passed' : `failed: ${result.failure.slice(0, 100)}`;
      console.error(printable(`${job.id}, ${name}, trial ${trial}: ${verdict}`));
    }
  }
  await Promise.all(Array.from({ length: parallel }, work));
  print(store);

  function print({ settings, all }: ReturnType<typeof openStore>): void {
    console.log(`Settings: ${JSON.stringify(settings)}\n\n${report(all(), jobs, names)}`);
  }
}

function listOf(option: string, text: string, known: string[]): string[] {
  const items = text.split(',').map((item) => item.trim());
  const unknown = items.find((item) => !known.includes(item));
  if (unknown !== undefined)
    throw new Error(`--${option} has no "${unknown}". It has: ${[...new Set(known)].join(', ')}.`);
  return [...new Set(items)];
}

function countOf(option: string, text: string): number {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new Error(`--${option} is a whole number from 1 to 9999, not "${text}".`);
  return Number(text);
}

function bodyOf(text: string): Record<string, unknown> {
  try {
    if (text.trimStart().startsWith('{')) return JSON.parse(text);
  } catch {}
  throw new Error(`--body is a JSON object, such as '{"temperature":0}', not ${text}`);
}

function fromEnvironment(): Endpoint {
  const [model, baseURL, apiKey] = ['MODEL', 'BASE_URL', 'API_KEY'].map((name) =>
    process.env[`OPENAI_${name}`]?.trim(),
  );
  if (!model) throw new Error('Set OPENAI_BASE_URL and OPENAI_MODEL, or pass --local. See --help.');
  return { model, baseURL: baseURL || 'https://api.openai.com/v1', apiKey };
}

const usesPython = ({ tools = [] }: { tools?: string[] }) =>
  tools.includes('python_runner') || tools.includes('run_tests');

async function checkPython(sandbox: boolean): Promise<void> {
  const missing = await missingPython('pytest', 'pandas', 'openpyxl', 'matplotlib');
  if (missing) throw new Error(missing);
  const [program = '', ...args] = sandboxFor(tmpdir());
  if (sandbox && spawnSync(program, [...args, 'true']).status !== 0) {
    throw new Error(
      "The model's Python runs unattended, so it needs a working bubblewrap (apt install bubblewrap). Inside a container or virtual machine that you can lose, pass --no-sandbox.",
    );
  }
}

await main().catch((error) => {
  console.error(printable(error.message));
  process.exitCode = 1;
});
