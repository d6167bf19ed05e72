import { ok } from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Replier } from 'deeploop/testing';
import { type Bench, inTemporaryFolder, interleaved, probe } from '../measure.ts';
import { figure, type Report, table } from '../report.ts';

const LINES_PER_FILE = 50;
const lines = (count: number) =>
  Array.from({ length: count }, (_, i) => `export const value${i} = compute(${i}, 'text');\n`).join('');

/** Folders of 50 source files, the last of which is the one to find, and a file with ten lines for each of them. */
function fill(root: string, files: number): void {
  const source = lines(LINES_PER_FILE);
  for (let i = 0; i < files; i++) {
    const folder = join(root, `src/part${Math.floor(i / 50)}`);
    mkdirSync(folder, { recursive: true });
    if (i < files - 1) writeFileSync(join(folder, `file${i}.ts`), source);
    else writeFileSync(join(folder, 'wanted.spec.ts'), `${source}findMe(42);\n`);
  }
  writeFileSync(join(root, 'large.ts'), `${lines(files * 10)}const last = 1;\n`);
}

const stepsFor = (files: number) => [
  { title: '`list_files`, one folder', name: 'list_files', args: { path: 'src' }, shows: 'part0' },
  { title: '`glob`, one match', name: 'glob', args: { pattern: '**/*.spec.ts' }, shows: 'wanted.spec.ts' },
  { title: '`grep`, one match', name: 'grep', args: { pattern: 'findMe\\(\\d+' }, shows: 'findMe(42)' },
  {
    title: '`read_file`, the end of the large file',
    name: 'read_file',
    args: { file_path: 'large.ts', offset: files * 10 },
    shows: 'const last = 1',
  },
  {
    title: '`edit_file`, the large file',
    name: 'edit_file',
    args: { file_path: 'large.ts', old_string: 'last = 1', new_string: 'last = 2' },
    shows: 'Edited',
  },
  {
    title: '`write_file`, 2 KB',
    name: 'write_file',
    args: { file_path: 'new.ts', content: lines(LINES_PER_FILE) },
    shows: 'Wrote',
  },
];

const measure = (bench: Bench, files: number) =>
  inTemporaryFolder((root) => {
    fill(root, files);
    const steps = stepsFor(files);
    const replies: Replier = (_, { step, turns }) => {
      const [previous, next, result] = [steps[step - 1], steps[step], turns.at(-1)?.text];
      ok(!previous || result?.includes(previous.shows), `${previous?.name} gave: ${result}`);
      return next ? { calls: [{ name: next.name, args: next.args }] } : { text: 'Done.' };
    };
    return probe(bench, 'workspace', { root }, { replies }, `workspace ${files}`);
  });

export async function workspace(bench: Bench): Promise<Report> {
  const sizes = [1000, 10_000].map((files) => Math.ceil(files * bench.scale));
  const medians = await interleaved(sizes, bench.repeats, (files) => measure(bench, files));
  return {
    text: table([
      ['Wall ms, first call', ...sizes.map((files) => `${figure(files)} files; large: ${figure(files * 10)} lines`)],
      ...stepsFor(0).map(({ title, name }) => [title, ...medians.map((times) => figure(times[name], 1))]),
    ]),
  };
}
