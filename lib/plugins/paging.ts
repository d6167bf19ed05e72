// Pages and searches of one long text. It is loaded when `expand_result` is first called.

import { charactersIn, literal, slice } from './text.ts';

const MAX_MATCHES = 20;
const AROUND_MATCH = 120;

export function pageAt(content: string, offset: number, tokens: number): [text: string, end: number] {
  const end = offset + charactersIn(content, tokens, offset);
  return [slice(content, offset, end), end];
}

/** The search is for literal text, in any case, so it takes linear time. */
export function matches(content: string, search: string, offset: number, tokens: number): [text: string, end: number] {
  const pattern = new RegExp(literal(search), 'gi');
  pattern.lastIndex = offset;
  const found: string[] = [];
  for (const { index } of content.matchAll(pattern)) {
    const full = found.length >= Math.min(MAX_MATCHES, tokens / (2 * AROUND_MATCH + search.length));
    if (full) return [found.join('\n'), index];
    const start = Math.max(0, index - AROUND_MATCH);
    found.push(`offset ${start}: ${slice(content, start, index + search.length + AROUND_MATCH)}`);
  }
  return [found.join('\n'), content.length];
}
