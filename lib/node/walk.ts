// Walking the workspace: what is there, and what a search leaves out.

import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { isIgnored, type Rules, rulesAbove, rulesIn } from './ignore.ts';
import { timeLimiter } from './patterns.ts';
import type { Entry, Root } from './root.ts';

const OVERVIEW_NAMES = 40;
const NOT_ENTERED = new Set(['.git', 'node_modules', '.venv', '__pycache__']);

export interface Found extends Entry {
  kind: Dirent;
  /** Why a search leaves it out. */
  skipped?: 'protected' | 'ignored' | 'out of reach' | 'not a file';
}

export function children(folder: Entry): Found[] {
  const prefix = folder.name === '.' ? '' : `${folder.name}/`;
  return readdirSync(folder.real, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((kind) => ({ real: folder.real + sep + kind.name, name: prefix + kind.name, kind }));
}

/** A folder's entries, marked, and the rules for those below. With no `above`, `.gitignore` does not apply. */
function judged(root: Root, folder: Entry, above: Rules | undefined, limited: ReturnType<typeof timeLimiter>) {
  const entries = children(folder);
  const hasOwn = entries.some(({ kind }) => kind.name === '.gitignore');
  const rules = above && hasOwn ? [...above, ...rulesIn(folder.real)] : above;
  const ignored = rules?.length
    ? limited(() => entries.map(({ real, kind }) => isIgnored(rules, real, kind.isDirectory())))
    : [];
  for (const [index, entry] of entries.entries()) {
    if (root.refusal(entry, 'read', false)) entry.skipped = 'protected';
    else if (ignored[index] || NOT_ENTERED.has(entry.kind.name)) entry.skipped = 'ignored';
  }
  return { entries, rules };
}

/**
 * The files under `start`, and whatever is skipped: depth first, by name. Links to folders are not followed, so there
 * are no cycles. What is ignored is searched after all if it is `start`, or if `glob` names it.
 */
export function* walk(root: Root, start: Entry, glob: string): Generator<Found> {
  const limited = timeLimiter();
  const named = glob.split(/[/,{}]/);
  const offset = start.name === '.' ? 0 : start.name.length + 1;
  // A glob that starts with plain folders can match nothing outside them.
  const within =
    (!/[,;|\s]/.test(glob.replace(/\{[^{}]*\}/g, '')) && /^((?:[\w.-]+\/)+)./.exec(glob.replace(/^\.\//, ''))?.[1]) ||
    '';

  function* inside(folder: Entry, above: Rules | undefined): Generator<Found> {
    const { entries, rules } = judged(root, folder, above, limited);
    for (const entry of entries) {
      const { kind, name } = entry;
      const path = `${name.slice(offset)}/`;
      if (!path.startsWith(within) && !within.startsWith(path)) continue;
      const asked = entry.skipped === 'ignored' && named.includes(kind.name);
      if (asked) entry.skipped = undefined;
      try {
        if (entry.skipped || kind.isFile()) yield entry;
        else if (kind.isDirectory()) yield* inside(entry, asked ? undefined : rules);
        else yield statSync(root.locate(name).real).isFile() ? entry : { ...entry, skipped: 'not a file' };
      } catch {
        yield { ...entry, skipped: 'out of reach' };
      }
    }
  }

  const above = rulesAbove(start.real, root.real);
  const hidesAll =
    offset && (isIgnored(above, start.real, true) || isIgnored(above, join(start.real, '\uFFFF'), false));
  yield* inside(start, hidesAll ? undefined : above);
}

/** The files nearest the root, so that a model's first call need not be a guess. Folders that do not fit are only named. */
export function overview(root: Root): string {
  const limited = timeLimiter();
  const names: string[] = [];
  const folders: [Entry, Rules | undefined][] = [[{ real: root.real, name: '.' }, rulesAbove(root.real, root.real)]];
  for (const [index, [folder, above]] of folders.entries()) {
    let listing: ReturnType<typeof judged> | undefined;
    try {
      listing = judged(root, folder, above, limited);
    } catch {} // A folder that cannot be read is only named.
    const inside = listing?.entries.filter(({ skipped }) => !skipped) ?? [];
    const room = OVERVIEW_NAMES - names.length - (folders.length - index - 1);
    if (index && (!inside.length || inside.length > room || folder.name.startsWith('.'))) {
      names.push(`${folder.name}/`);
      continue;
    }
    for (const entry of inside.slice(0, room)) {
      if (entry.kind.isDirectory()) folders.push([entry, listing?.rules]);
      else names.push(entry.name);
    }
    if (inside.length > room) names.push('…');
  }
  return `Files in the workspace when you started: ${JSON.stringify(names)}`;
}
