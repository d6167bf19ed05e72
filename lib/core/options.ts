import { isObject } from './json.ts';

/** What each option may be: a `typeof`, `'array'`, or `'count'` (above zero). Alternatives are joined by `|`. */
export type OptionTypes<Options> = Record<keyof Options, string>;

/** Throws for a misspelt or mistyped option, which would otherwise be ignored in silence. `usage` shows the right way. */
export function checkOptions<Options>(owner: string, options: Options, types: OptionTypes<Options>, usage = ''): void {
  const refuse = (problem: string) => new TypeError(`${owner}${problem}.${usage && ` Usage: ${usage}`}`);
  if (!isObject(options)) throw refuse(' takes an object of options');
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(types, key)) throw refuse(` has no option "${key}". It has: ${Object.keys(types).join(', ')}`);
    const allowed = types[key as keyof Options];
    const type = Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value;
    const isCount = type === 'number' && (value as number) > 0;
    if ((allowed.includes(type) && !Number.isNaN(value)) || (isCount && allowed.includes('count'))) continue;
    const wanted = allowed.replace('count', 'number above 0').replaceAll('|', ' or ');
    throw refuse(`: expected ${wanted} for "${key}", got ${type === 'number' ? value : type}`);
  }
}
