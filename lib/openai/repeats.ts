import { parseJson } from '../core/index.ts';

const PAYLOAD = /(?<="(?:content|arguments|reasoning_content|reasoning)": ?)"(?:[^"\\]|\\.){1,200}"/;
/** Servers whose events never repeat should not pay for templates. */
const MISSES_BETWEEN_TRIES = 128;

/**
 * `parseJson` for a stream. Most events differ from the last in one string, and parsing the rest again would be half of
 * a long reply's cost. So an event's other text becomes a template, and a match parses only that string. The value is
 * then one object, used again and again: copy any part of it that you keep.
 */
export function repeatParser(): (text: string) => unknown {
  let template:
    | { before: string; after: string; value: unknown; holder: Record<string, unknown>; key: string }
    | undefined;
  let misses = 0;

  function learn(text: string): void {
    const found = PAYLOAD.exec(text);
    if (!found) return;
    const [before, after] = [text.slice(0, found.index), text.slice(found.index + found[0].length)];
    // Longer than any string in the event, so that only its own place can hold it.
    const probe = ' '.repeat(text.length);
    const places: [Record<string, unknown>, string][] = [];
    const value = JSON.parse(before + JSON.stringify(probe) + after, function (key, item) {
      if (item === probe) places.push([this, key]);
      return item;
    });
    const [holder, key = ''] = places[0] ?? [];
    if (holder) template = { before, after, value, holder, key };
  }

  return (text) => {
    if (template) {
      const { before, after, holder, key } = template;
      const end = text.length - after.length;
      const fits = text.slice(end) === after && text.slice(0, before.length) === before;
      const payload = fits && parseJson(text.slice(before.length, end));
      if (typeof payload === 'string') {
        holder[key] = payload;
        return template.value;
      }
    }
    const value = parseJson(text);
    if (value && misses++ % MISSES_BETWEEN_TRIES === 0) learn(text);
    return value;
  };
}
