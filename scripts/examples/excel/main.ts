import { copyFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { parseArgs } from 'node:util';
import type { AgentEvent, Answer, Ask } from 'deeploop';
import { printable, terminalView } from 'deeploop/progress';
import { missingPython } from '../python.ts';
import { runExample, temporaryFolder } from '../run.ts';
import { excelAgent } from './agent.ts';
import { jobs, script } from './jobs.ts';

const USAGE = `Usage: npm run example:excel -- [--local] [--yes] followed by one of
  ${Object.keys(jobs).join(' | ')} [FILE]   a ready-made job, on a copy of FILE or of a sample
  --folder FOLDER "request"     any request, in that folder; needs a real model`;

await runExample(script, async (model) => {
  const options = { folder: { type: 'string' }, yes: { type: 'boolean' }, local: { type: 'boolean' } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const isScripted = model.id === 'scripted';
  if (values.folder && (isScripted || !positionals.length)) throw new Error(USAGE);
  const missing = await missingPython('pandas', 'openpyxl', 'matplotlib');
  if (missing) throw new Error(missing);

  const { folder, request } = values.folder
    ? { folder: located(values.folder), request: positionals.join(' ') }
    : await prepare(...positionals);
  const agent = excelAgent({ model, folder, searchURL: process.env.SEARXNG_URL, trusted: isScripted || values.yes });

  let worked = false;
  function watch<T>(run: (onEvent: (event: AgentEvent) => void) => Promise<T>): Promise<T> {
    const view = terminalView(process.stdout);
    return run((event) => {
      if (event.type === 'tool.finished' && event.name === 'python_runner') worked = !event.isError;
      view.onEvent(event);
    }).finally(view.close);
  }

  let result = await watch((onEvent) => agent.run(request, { onEvent }));
  while (result.status === 'paused') {
    const { journal } = result;
    const answers = await review(result.asks);
    result = await watch((onEvent) => agent.resume({ journal, answers, onEvent }));
  }
  console.log(printable(`\n${result.answer}\n\nFolder: ${folder}`));
  if (values.folder || worked) return true;
  throw new Error('The job is not done: its last Python script failed, or none was run.');
});

/** npm runs scripts in the project's root, and names the user's own folder in INIT_CWD. */
function located(path: string): string {
  return resolve(process.env.INIT_CWD ?? '', path);
}

async function prepare(name = 'sales', file?: string) {
  const job = jobs[name];
  if (!job) throw new Error(USAGE);
  const folder = await temporaryFolder('excel');
  const input = basename(file ?? job.sampleName);
  await (file ? copyFile(located(file), join(folder, input)) : job.writeSample(join(folder, input)));
  return { folder, request: `${job.request}\nFile: ${input}` };
}

async function review(asks: Ask[]): Promise<Record<string, Answer>> {
  if (!process.stdin.isTTY)
    throw new Error('The model wants to run Python. Use a terminal to review it, or pass --yes.');
  const answers: Record<string, Answer> = {};
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  for (const { id, args } of asks) {
    // Control characters are spelled out, not removed, so that no part of the script can hide.
    const code = `${args.code}`.replace(/[^\P{C}\n\t]/gu, (hidden) => `<U+${hidden.codePointAt(0)?.toString(16)}>`);
    const reply = await terminal.question(`\n${code}\n\nRun this Python? [y/N] `);
    answers[id] = { decision: /^y(es)?$/i.test(reply.trim()) ? 'approve' : 'reject' };
  }
  terminal.close();
  return answers;
}
