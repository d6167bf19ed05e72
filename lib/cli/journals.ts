// Every run has a journal, so that any run can be resumed. One that the user did not name is kept until it has answered.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Flags } from './main.ts';

/** One for each working folder and agent, so that a bare `--resume` never continues a run with the wrong tools. */
function folderFor({ agent }: Flags): string {
  const key = createHash('sha256').update(`${process.cwd()}\0${agent ? resolve(agent) : ''}`);
  const state = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  return resolve(state, 'deeploop', key.digest('hex').slice(0, 16));
}

export function journalPath(flags: Flags): string {
  const { journal, resume } = flags;
  if (resume && journal !== undefined && !existsSync(journal)) throw new Error(`There is no journal at ${journal}.`);
  if (journal !== undefined) return journal;
  const folder = folderFor(flags);
  if (!resume) return join(folder, `${Date.now()}-${process.pid}.jsonl`);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.jsonl')) : [];
  const last = names.sort().at(-1);
  if (!last) throw new Error('This agent has no unfinished run in this folder. To resume a journal, name it.');
  return join(folder, last);
}

export function discardIfUnnamed(path: string, flags: Flags): void {
  if (dirname(path) === folderFor(flags)) rmSync(path, { force: true });
}

/** The command that continues this run. It names the journal, since another run may start here meanwhile. */
export function resumeCommand(path: string, flags: Flags): string {
  const kept = (['agent', 'model', 'context-window', 'language', 'max-steps'] as const).flatMap((name) =>
    flags[name] === undefined ? [] : [`--${name}`, flags[name]],
  );
  const quote = (word: string) => (/^[\p{L}\d_./:@-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return ['deeploop', ...kept, '--resume', path].map(quote).join(' ');
}
