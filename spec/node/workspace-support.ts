import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { workspace } from 'deeploop/node';
import { call, results, setUp } from '../support.ts';

/** A temporary folder with these files, where `{ link }` is a symbolic link. It is alone in a parent of its own. */
export function folder(t, files = {}) {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'deeploop-')));
  t.teardown(() => rmSync(parent, { recursive: true }));
  const root = join(parent, 'root');
  mkdirSync(root);
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content.link === 'string') symlinkSync(content.link, path);
    else writeFileSync(path, content);
  }
  return root;
}

export const contentOf = (root, name) => readFileSync(join(root, name), 'utf8');

/** The results of a run in which each step is a turn: a `[name, args]` call, or any reply. */
export async function perform(t, plugin, steps, { journal, ...options } = {}) {
  const replies = steps.map((step) => (Array.isArray(step) ? call(...step) : step));
  const { agent } = await setUp(t, [...replies, { text: 'Done.' }], {
    plugins: [plugin],
    loopGuard: false,
    ...options,
  });
  return results(await agent.run('Go.', { journal }));
}

export const inRoot = (t, root, ...steps) => perform(t, workspace({ root }), steps);

/** Makes a call, then follows each result's pointer to the next page, as a model would. */
export async function everyPage(t, root, [name, args]) {
  const next = ({ messages }) => {
    const last = messages.at(-1);
    const [, offset, column = 0] = /offset=(\d+)(?:, column=(\d+))?\]$/.exec(last.content) ?? [];
    if (last.role !== 'tool') return call(name, args);
    return offset ? call(name, { ...args, offset: Number(offset), column: Number(column) }) : { text: 'Done.' };
  };
  const { agent } = await setUp(t, next, { plugins: [workspace({ root })], compaction: false });
  return results(await agent.run('Go.')).map((page) => page.replace(/\n\[[^\n]*offset=[^\n]*\]$/, ''));
}

export const read = (file_path, more = {}) => ['read_file', { file_path, ...more }];
export const write = (file_path, content = 'new') => ['write_file', { file_path, content }];
export const edit = (file_path, old_string, new_string, more = {}) => [
  'edit_file',
  { file_path, old_string, new_string, ...more },
];
export const grep = (pattern, more = {}) => ['grep', { pattern, ...more }];
export const glob = (pattern, more = {}) => ['glob', { pattern, ...more }];

/** "名称 name" in GBK. */
export const GBK = Buffer.from('c3fbb3c6206e616d650a', 'hex');
export const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
