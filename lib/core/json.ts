export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A list, or an object of no class. */
export type Plain = Record<string, unknown>;

export const isPlain = (value: unknown): value is Plain =>
  Array.isArray(value) || (isObject(value) && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value));

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** The parsed value, or `undefined` if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Like `JSON.parse`, but refuses a long integer, such as an id, that a number would silently round. */
export function parseExactly<T>(text: string): T {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (key, value) => {
    const long = Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value) < 1e21;
    if (long && !text.includes(String(BigInt(value))))
      throw new RangeError(`${key} is too large for a number. Send a string.`);
    return value;
  });
}

const MAX_DEPTH = 100;

/** A deep copy of JSON data. Refuses nesting that would overflow the stack of a validator or a journal. */
export function copyJson<T>(value: T, depth = 0): T {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_DEPTH) throw new RangeError(`JSON is nested more than ${MAX_DEPTH} levels deep.`);
  if (Array.isArray(value)) {
    const items = value.slice();
    for (let i = 0; i < items.length; i++) items[i] = copyJson(items[i], depth + 1);
    return items as T;
  }
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copyJson(copy[key], depth + 1);
  return copy;
}

/** Whether two JSON values are equal, in any order of their keys. */
export const same = (a: unknown, b: unknown): boolean =>
  a === b ||
  (isPlain(a) &&
    isPlain(b) &&
    Array.isArray(a) === Array.isArray(b) &&
    Object.keys({ ...a, ...b }).every((key) => same(a[key], b[key])));

/** Any value as text. What `JSON.stringify` alone would refuse or silently empty is kept. */
export function toText(value: unknown): string {
  const shown = value instanceof Uint8Array ? showable(value) : value;
  return typeof shown === 'string' ? shown : (toJson(shown) ?? '');
}

export const toJson = (value: unknown): string =>
  JSON.stringify(value, function (key, item) {
    // A Buffer has already turned itself into a list of numbers.
    return showable(this[key] instanceof Uint8Array ? this[key] : item);
  });

function showable(item: unknown): unknown {
  if (typeof item === 'bigint' || (typeof item === 'number' && !Number.isFinite(item))) return String(item);
  if (typeof item !== 'object' || !item || Array.isArray(item)) return item;
  if (isThenable(item) || Symbol.asyncIterator in item || typeof (item as Blob).arrayBuffer === 'function')
    throw new TypeError(`${Object.prototype.toString.call(item)} was not read or awaited.`);
  if (item instanceof Uint8Array || item instanceof ArrayBuffer) {
    const text = new TextDecoder().decode(item);
    return /[\0\uFFFD]/.test(text) ? `[${item.byteLength} bytes that are not text]` : text;
  }
  if (item instanceof Error) return String(item);
  const hasFields = !ArrayBuffer.isView(item) && Object.keys(item).length > 0;
  if (Symbol.iterator in item && (!hasFields || item instanceof Map || item instanceof Set)) return listOf(item);
  if (isPlain(item)) return item;
  if (!hasFields && !`${item}`.startsWith('[object ')) return `${item}`;
  // An instance with private fields shows them through its getters.
  const members = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(item)));
  const getters = members.flatMap(([key, { get }]) => (get && !hasFields ? [[key, get.call(item)]] : []));
  return getters.length ? Object.fromEntries(getters) : item;
}

const MAX_ITEMS = 10_000_000;

function listOf(items: object): unknown[] {
  const list = [];
  for (const item of items as Iterable<unknown>)
    if (list.push(item) > MAX_ITEMS) throw new RangeError(`It has more than ${MAX_ITEMS} items.`);
  return list;
}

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
