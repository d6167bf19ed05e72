// The tools that every contender gets. They use nothing of deeploop's but the signal, so any runtime can call them.

import { readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Tool } from 'deeploop';
import { pythonRunner, runTests } from '../examples/python.ts';
import type { Outcome } from './job.ts';

export type ToolName = 'list_files' | 'read_file' | 'write_file' | 'run_tests' | 'python_runner';

const strings = (...names: string[]) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
  required: names,
});

export function toolsIn(folder: Outcome['folder']): Record<ToolName, Tool> {
  /** The folder is flat, so any path to a name means that file. */
  async function locate(path: string): Promise<string> {
    const file = join(folder.cwd, basename(path));
    if (dirname(await realpath(file).catch(() => file)) !== folder.cwd) throw new Error(`${path} is not a file here.`);
    return file;
  }
  return {
    list_files: {
      name: 'list_files',
      description: 'List the files.',
      run: async () => (await readdir(folder.cwd)).join('\n'),
    },
    read_file: {
      name: 'read_file',
      description: 'Read a text file.',
      parameters: strings('file_path'),
      run: async ({ file_path }) =>
        readFile(await locate(file_path), 'utf8').catch(() => {
          throw new Error(`There is no file ${file_path}.`);
        }),
    },
    write_file: {
      name: 'write_file',
      description: 'Create or replace a text file.',
      parameters: strings('file_path', 'content'),
      run: async ({ file_path, content }) =>
        replace(await locate(file_path), content).then(() => `Wrote ${file_path}.`),
    },
    run_tests: runTests(folder),
    python_runner: pythonRunner(folder),
  };
}

/** Never writes through a link, which sandboxed code could have pointed anywhere. */
export async function replace(file: string, content: string): Promise<void> {
  await rm(file, { force: true });
  await writeFile(file, content, { flag: 'wx' });
}

/** bubblewrap: only `cwd` can be written, and neither the network nor our processes can be seen. */
export const sandboxFor = (cwd: string): string[] => [
  ...'bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /run --unshare-all --die-with-parent --new-session'.split(
    ' ',
  ),
  ...['--bind', cwd, cwd, '--setenv', 'TMPDIR', '/dev/shm', '--setenv', 'MPLCONFIGDIR', '/dev/shm'],
];
