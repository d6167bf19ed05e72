/** Shortens a text to about `limit` characters, keeping both ends and splitting no character. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const tail = text.length - Math.floor(limit / 4);
  return `${slice(text, 0, Math.floor(limit * 0.75))}\n[…]\n${slice(text, tail, text.length)}`;
}

/** `text.slice`, with a bound that falls inside a surrogate pair moved back to its start. */
export function slice(text: string, start: number, end: number): string {
  const whole = (at: number) => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at);
  return text.slice(whole(start), whole(end));
}

/** FNV-1a: tells texts apart, but is no defence against one that was made to collide. */
export function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return value >>> 0;
}

/** A text as the source of a regular expression that matches just that text. */
export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
