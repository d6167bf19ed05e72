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

const MAX_DEPTH = 100;

/** A deep copy of JSON data. Refuses nesting that would overflow the stack of a validator or a journal. */
export function copyJson<T>(value: T, depth = 0): T {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_DEPTH) throw new RangeError(`JSON is nested more than ${MAX_DEPTH} levels deep.`);
  if (Array.isArray(value)) return value.map((item) => copyJson(item, depth + 1)) as T;
  const copy = { ...value };
  for (const key in copy) copy[key] = copyJson(copy[key], depth + 1);
  return copy;
}

/** Any value as text. What `JSON.stringify` alone would refuse or silently empty is kept. */
export function toText(value: unknown): string {
  if (typeof value === 'string') return value;
  const text = JSON.stringify(value, (_, item) => {
    if (typeof item === 'bigint' || item instanceof Error) return String(item);
    if (item instanceof Map || item instanceof Set) return [...item];
    return item;
  });
  return text ?? '';
}
