// A command's output, as a model should read it.

import { stripVTControlCharacters } from 'node:util';
import { slice } from '../plugins/text.ts';
import { PAGE_TOKENS } from './text.ts';

/** In characters. Past this, the middle is left out. */
const MAX_KEPT = 2_000_000;

export class Output {
  readonly #half: number;
  #head = '';
  #tail: string[] = [];
  #tailLength = 0;
  #length = 0;

  /** Output that `expand_result` cannot page must fit one result, in any script. */
  constructor(pageable: boolean) {
    this.#half = (pageable ? MAX_KEPT : PAGE_TOKENS) / 2;
  }

  add(text: string): void {
    this.#length += text.length;
    const head = this.#tail.length ? '' : slice(text, 0, this.#half - this.#head.length);
    this.#head += head;
    if (head === text) return;
    this.#tail.push(text.slice(head.length));
    this.#tailLength += text.length - head.length;
    while (this.#tailLength - (this.#tail[0] as string).length > this.#half)
      this.#tailLength -= (this.#tail.shift() as string).length;
  }

  toString(): string {
    const kept = this.#tail.join('');
    const tail = slice(kept, Math.max(0, kept.length - this.#half), kept.length);
    const lost = this.#length - this.#head.length - tail.length;
    const gap = lost ? `\n[${lost} characters left out. To see them, send the output to a file.]\n` : '';
    return readable(this.#head + gap + tail).trimEnd();
  }
}

/** Drops colours, the redrawn states of progress bars, and lines of binary data. */
function readable(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split(/\r*\n/)
    .flatMap((line) => line.split('\r').filter((state, at, all) => !isRedrawn(state, all[at + 1])));
  const isBinary = (line: string) => /\0/.test(line) && /\uFFFD|\0{4}/.test(line);
  const [first, last] = [lines.findIndex(isBinary), lines.findLastIndex(isBinary)];
  const span = lines.slice(first, last + 1);
  // Between two binary lines, text is rare unless they come from separate commands or files.
  if (first >= 0 && span.filter((line) => /[\0\uFFFD]/.test(line)).length * 2 > span.length)
    lines.splice(first, span.length, '[binary data]');
  return lines.map((line) => (isBinary(line) ? '[binary data]' : line)).join('\n');
}

const wordsOf = (state: string): string => state.replace(/\P{L}/gu, '');

/** A bare CR also ends the lines of old Mac files, so only a percentage that is followed by the same words counts. */
const isRedrawn = (state: string, next: string | undefined): boolean =>
  next !== undefined &&
  (!state.trim() || (/\d ?%/.test(state) && /\d ?%/.test(next) && wordsOf(state) === wordsOf(next)));
