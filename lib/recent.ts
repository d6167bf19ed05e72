/** In characters of stored events, for each cache. */
const MAX_SIZE = 16_000_000;

/** What a process has read of the journals that it used last, so that the next turn reads only what is new. */
export function recent<Contents>() {
  const held = new Map<string, { contents: Contents; size: number }>();
  let total = 0;

  /** The contents are the caller's until it puts them back. */
  function take(key: string): Contents | undefined {
    const entry = held.get(key);
    held.delete(key);
    total -= entry?.size ?? 0;
    return entry?.contents;
  }

  function put(key: string, contents: Contents, size: number): void {
    take(key);
    held.set(key, { contents, size });
    total += size;
    // The newest stays at any size, since its run has just held all of it.
    for (const oldest of held.keys()) {
      if (total <= MAX_SIZE || oldest === key) break;
      take(oldest);
    }
  }

  return { take, put };
}
