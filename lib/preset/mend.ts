// Models put quotes around values of every type, and send null for "none". Where a schema refuses that, it is undone.

import { copyJson, type Issue, type Mend, parseExactly, pathOf } from '../core/index.ts';

export const mend: Mend = async (given, issues, attempt) => {
  const root = { data: copyJson(given) };
  const decoded = issues.filter((issue) => decodeAt(root, ['data', ...pathOf(issue)]) && root.data !== undefined);
  if (!decoded.length) return { data: given, issues };
  const next = await attempt(root.data);
  const last = next.issues ? await mend(root.data, next.issues, attempt) : next;
  // A problem that the model did not make, such as a missing property that it sent as null, would mislead it.
  const places = decoded.map(placeOf);
  return last.issues?.some((issue) => places.includes(placeOf(issue))) ? { data: given, issues } : last;
};

const placeOf = (issue: Issue): string =>
  pathOf(issue)
    .concat((issue.params?.missingProperty as string) ?? [])
    .join('.');

function decodeAt(parent: unknown, [key = '', ...rest]: string[]): boolean {
  if (typeof parent !== 'object' || !parent || !Object.hasOwn(parent, key)) return false;
  const holder = parent as Record<string, unknown>;
  const child = holder[key];
  if (rest.length) return decodeAt(child, rest);
  if (child === null) return !Array.isArray(holder) && delete holder[key];
  const decoded = typeof child === 'string' ? decode(child) : undefined;
  if (decoded === undefined || decoded === null || typeof decoded === 'string') return false;
  holder[key] = decoded;
  return true;
}

/** Nothing for a text that is not JSON, or whose number would be rounded or infinite. */
function decode(text: string): unknown {
  try {
    const value = parseExactly(text);
    return typeof value === 'number' && !(Math.abs(value) < 1e21) ? undefined : value;
  } catch {
    return undefined;
  }
}
