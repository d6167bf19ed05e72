// The text patterns that a model writes, as regular expressions, and a way to stop one that runs away.

import { type Context, createContext, Script } from 'node:vm';
import { literal } from '../plugins/text.ts';

/** In milliseconds, for one batch of about 256 KB. An ordinary pattern needs one or two. */
const TIMEOUT = 1000;

/** Runs batches of matching. A script's timeout is the one thing that can interrupt a regular expression. */
export function timeLimiter(): <T>(work: () => T) => T {
  const script = new Script('work()');
  let context: Context | undefined;
  return (work) => {
    context ??= createContext();
    context.work = work;
    try {
      return script.runInContext(context, { timeout: TIMEOUT });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw new Error('The pattern is too slow, so the search was stopped. Use fewer wildcards and no nested repeats.');
    }
  };
}

export function tryRegExp(source: string, flags = ''): RegExp | undefined {
  try {
    return new RegExp(source, flags);
  } catch {}
}

/** Models often mean `add(a, b)` as plain text, so a pattern also matches itself. `hint` is for when nothing does. */
export function textPattern(pattern: string): { expression: RegExp; hint: string } {
  // A leading `.*` finds the same lines as none, but in quadratic time.
  const source = pattern.replace(/^(\(\?i\))?(\.\*\??(?=.))?/, '');
  const flags = pattern.startsWith('(?i)') ? 'gi' : 'g';
  const asText = literal(source);
  // Many patterns, such as `\-`, are legal only without the u flag.
  const valid = tryRegExp(source, `${flags}u`) ?? tryRegExp(source, flags);
  const expression = new RegExp(valid && asText !== source ? `${source}|${asText}` : asText, valid?.flags ?? flags);
  if (/\n|\\n/.test(source)) return { expression, hint: ' A pattern is tried on one line at a time.' };
  if (/\\[|<>AZz(+]|\[:\w+:\]/.test(source))
    return { expression, hint: ' Patterns are JavaScript regular expressions: write a|b, \\d, \\b, ^ and $.' };
  return { expression, hint: valid ? '' : ' That is not a JavaScript regular expression, so it was taken as text.' };
}
