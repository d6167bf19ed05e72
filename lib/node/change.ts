// Changing files. All of it is synchronous, so no two changes in one process can interleave, whoever makes them.

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { clip } from '../plugins/text.ts';
import type { Entry } from './root.ts';
import { MAX_WHOLE_BYTES, withLf, withoutBom } from './text.ts';

/** Differs after any change to the file. A missing file has none. */
export function versionOf({ real }: Entry): string | undefined {
  const stats = fs.statSync(real, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino}-${stats.size}-${stats.mtimeNs}`;
}

/** Replaces the `expected` version atomically: a reader, or a crash, finds the old content or the new. */
export function save(file: Entry, content: string, expected: string | undefined): void {
  if (!content.isWellFormed()) throw new Error('The new text would hold half of a character, such as an emoji.');
  const old = fs.statSync(file.real, { throwIfNoEntry: false });
  // A rename would get past the file's own permissions.
  if (old) fs.accessSync(file.real, fs.constants.W_OK);
  else fs.mkdirSync(dirname(file.real), { recursive: true });
  const temporary = join(dirname(file.real), `.${randomUUID()}.tmp`);
  try {
    fs.writeFileSync(temporary, content, { flag: 'wx', flush: true, mode: old?.mode });
    if (old) copyRights(old, temporary);
    if (versionOf(file) !== expected) throw new Error(`Another program has just changed ${file.name}. Read it again.`);
    fs.renameSync(temporary, file.real);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function copyRights({ uid, gid, mode }: fs.Stats, to: string): void {
  try {
    fs.chownSync(to, process.getuid?.() === 0 ? uid : -1, gid);
  } catch {} // Only a member can give a file to a group.
  fs.chmodSync(to, mode);
}

/** The commonest line ending. */
function endingOf(text: string): string {
  const counts: Record<string, number> = { '\n': 0, '\r\n': 0, '\r': 0 };
  if (text.includes('\r'))
    for (const [ending] of text.matchAll(/\r\n?|\n/g)) counts[ending] = (counts[ending] ?? 0) + 1;
  return Object.entries(counts).reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

/** New content with the BOM and line endings of the old, which the model was never shown. */
export function rewritten(old: string, content: string): string {
  const ending = endingOf(old);
  const text = ending === '\n' ? content : withLf(content).replaceAll('\n', ending);
  return old[0] === '\uFEFF' ? `\uFEFF${withoutBom(text)}` : text;
}

/** The line that shares the most words with the text that was sought. */
function hint(text: string, sought: string): string {
  const words = [...new Set(sought.match(/[\p{L}\d_]+|[^\s\p{L}\d_]+/gu))].slice(0, 20);
  let [best, most] = ['', words.length / 2];
  for (const line of text.split('\n')) {
    const shared = words.filter((word) => line.includes(word)).length;
    if (shared > most) [best, most] = [line, shared];
  }
  return best && ` The closest line is:\n${clip(best, 300)}`;
}

/** Matches what the model was shown, and leaves every character outside the matches as it was. */
export function edited(old: string, from: string, to: string, all: boolean): [content: string, count: number] {
  const [shown, target] = [withLf(old), withLf(from)];
  const first = shown.indexOf(target);
  if (first < 0)
    throw new Error(`old_string is not in the file. Copy it exactly, without line numbers.${hint(shown, target)}`);
  if (!all && shown.includes(target, first + 1)) {
    throw new Error('old_string occurs more than once. Include more of the text around it, or set replace_all.');
  }
  let at = 0;
  const take = ({ length }: string): string => {
    const start = at;
    for (let left = length; left > 0; left--) at += old[at] === '\r' && old[at + 1] === '\n' ? 2 : 1;
    return old.slice(start, at);
  };
  const kept = shown.split(target).map((part, index) => {
    if (index) take(target);
    return take(part);
  });
  if ((kept.length - 1) * (to.length - from.length) > MAX_WHOLE_BYTES) throw new Error('That would add over 32 MiB.');
  return [kept.join(withLf(to).replaceAll('\n', endingOf(old))), kept.length - 1];
}
