// Globs as regular expressions, in the dialects of bash, ripgrep and editors, since a model may write any of them.

import { literal } from '../plugins/text.ts';
import { tryRegExp } from './patterns.ts';

const MAX_LENGTH = 2000;
/** Each `!(…)` doubles the size of the expression. */
const MAX_NEGATIONS = 5;
const SYNTAX = 'A glob knows *, **, ?, [a-z], {a,b}, @(a|b), a list with commas, and a leading ! to leave files out.';

/**
 * Matches the paths of files. A pattern with no slash matches a name at any depth, and one that names a folder matches
 * all that is in it. Every pattern also matches itself, for names such as `[id].tsx`.
 */
export function globPattern(glob: string): RegExp {
  if (glob.length > MAX_LENGTH || glob.split('!(').length > MAX_NEGATIONS + 1)
    throw new Error(`That pattern is too long or too intricate. ${SYNTAX}`);
  const parts = split(glob, ',;|').flatMap((part) => part.trim().split(/(?<=\*\S*)\s+(?=\S*\*)/));
  const isExclusion = (part: string) => /^!(?!\()/.test(part);
  const wanted = parts.filter((part) => part && !isExclusion(part)).map((part) => path(part, !/[*?][^/]*$/.test(part)));
  const unwanted = parts.filter(isExclusion).map((part) => `(?!${path(part.slice(1), true)})`);
  return new RegExp(`^(?:(?:.*/)?${literal(glob)}$|${unwanted.join('')}(?:${wanted.join('|')}))`, 'su');
}

function path(glob: string, mayBeFolder: boolean): string {
  const bare = glob.replace(/\/$/, '');
  if (bare === '.') return '.*';
  const inside = bare !== glob ? '/.+' : mayBeFolder ? '(?:/.+)?' : '';
  return `${bare.includes('/') ? '' : '(?:.*/)?'}${translate(bare.replace(/^\.\//, ''))}${inside}$`;
}

/** For when nothing matches: says so if the pattern looks like something that is no glob. */
export function globHint(glob: string): string {
  const count = (marks: RegExp) => glob.match(marks)?.length;
  const odd = /\\|\^|\$$|\.[*+]\.|\.\.|\[:|^["']|["']$/.test(glob) || count(/[{([]/g) !== count(/[})\]]/g);
  return odd ? ` The pattern may not have been understood. ${SYNTAX}` : '';
}

/** Splits at the `marks` that stand outside all brackets. */
function split(text: string, marks: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of text.matchAll(/\\?./gsu)) {
    if (!depth && marks.includes(token)) parts.push('');
    else parts[parts.length - 1] += token;
    depth += '{(['.includes(token) ? 1 : depth && '})]'.includes(token) ? -1 : 0;
  }
  return parts;
}

function translate(glob: string): string {
  const opening = /(?<!\\)(?:\{|[@?*+!]?\()/g;
  for (const { 0: mark, index } of glob.matchAll(opening)) {
    const after = glob.slice(index + mark.length);
    const [inside = ''] = split(after, mark === '{' ? '}' : ')');
    const choices = split(inside, mark === '{' ? ',|' : '|').map((choice) => choice.trim());
    // Plain parentheses are part of a name, as in `app/(shop)`, unless they hold a choice.
    if (inside === after || (mark === '(' && choices.length < 2)) continue;
    const group = `(?:${choices.map(translate).join('|')})`;
    const rest = translate(after.slice(inside.length + 1));
    const repeat = /^[?*+]/.exec(mark)?.[0] ?? '';
    return wildcards(glob.slice(0, index)) + (mark === '!(' ? `(?!${group}${rest}$)[^/]*` : group + repeat) + rest;
  }
  return wildcards(glob);
}

/** The part of the syntax that `.gitignore` shares. */
export function wildcards(glob: string): string {
  return glob.replace(/\*\*\/|\*+|\[[^\]/]+\]|\\?./gsu, (token) => {
    if (token[0] === '*') return token === '*' ? '[^/]*' : token === '**/' ? '(?:.*/)?' : '.*';
    if (token === '?') return '[^/]';
    if (token.length < 3 || token[0] !== '[') return literal(token.replace(/^\\(?=.)/, ''));
    const set = token.replace(/^\[!/, '[^');
    return tryRegExp(set, 'u') ? `(?:${literal(token)}|(?!/)${set})` : literal(token);
  });
}
