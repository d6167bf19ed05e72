export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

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

/** Any value as text. What `JSON.stringify` alone would refuse or silently empty is kept. */
export function toText(value: unknown): string {
  if (typeof value === 'string') return value;
  const text = JSON.stringify(value, (_, item) => {
    if (typeof item === 'bigint' || item instanceof Error) return String(item);
    if (item instanceof Map || item instanceof Set) return [...item];
    if (item?.[Symbol.asyncIterator] || item?.arrayBuffer || item?.then)
      throw new TypeError(`${item} was not read or awaited.`);
    return item;
  });
  return text ?? '';
}
