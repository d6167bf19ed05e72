// What `.gitignore` files ignore.

import { existsSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { wildcards } from './glob.ts';
import { readWhole, withLf, withoutBom } from './text.ts';

interface Rule {
  /** The length of its folder's path, with the separator. */
  base: number;
  pattern: RegExp;
  onlyFolders: boolean;
  ignores: boolean;
}

/** In order: the last rule that matches decides. */
export type Rules = readonly Rule[];

export function rulesIn(folder: string, file = '.gitignore'): Rules {
  let text = '';
  try {
    text = withLf(withoutBom(readWhole({ real: join(folder, file), name: file })));
  } catch {} // Like git, a search takes a file that it cannot read to be empty.
  return text.split('\n').flatMap((line) => {
    const [, negated, glob = '', slash] = /^(!?)(.*?)(\/?)$/s.exec(line.replace(/(?<!\\) +$/, '')) ?? [];
    if (!glob || line[0] === '#') return [];
    const pattern = new RegExp(`${glob.includes('/') ? '^' : '(?:^|/)'}${wildcards(glob.replace(/^\//, ''))}$`, 'su');
    return { base: join(folder, sep).length, pattern, onlyFolders: !!slash, ignores: !negated };
  });
}

/** The rules that reach `folder` from above: from the top of its repository or, outside one, from `root`. */
export function rulesAbove(folder: string, root: string): Rules {
  const folders = [folder];
  for (let at = folder; !existsSync(join(at, '.git')); at = dirname(at)) {
    if (dirname(at) === at) return folders.slice(folders.indexOf(root), -1).flatMap((above) => rulesIn(above));
    folders.unshift(dirname(at));
  }
  const own = rulesIn(folders[0] as string, join('.git', 'info', 'exclude'));
  return [...own, ...folders.slice(0, -1).flatMap((above) => rulesIn(above))];
}

export function isIgnored(rules: Rules, real: string, isFolder: boolean): boolean {
  const path = real.replaceAll(sep, '/');
  const applies = ({ base, pattern, onlyFolders }: Rule) =>
    (isFolder || !onlyFolders) && pattern.test(path.slice(base));
  return rules.findLast(applies)?.ignores ?? false;
}
