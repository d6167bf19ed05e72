// Listing and searching a tree of any size, a page at a time.

import { statSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { slice, textTokens } from '../plugins/text.ts';
import { globHint, globPattern } from './glob.ts';
import { textPattern, timeLimiter } from './patterns.ts';
import { type Entry, leadsOut, type Root } from './root.ts';
import { CHUNK_BYTES, inBatches, PAGE_TOKENS, pieces, Unreadable } from './text.ts';
import { children, walk } from './walk.ts';

const PAGE_LINES = 200;
const SHOWN_OF_LINE = 300;
const SKIPPED_NAMED = 5;
/** A huge line is searched in windows, which share this many characters. */
const OVERLAP = 2000;

/** Lines of a file, from line number `first`. That line has `column` characters before this block. */
interface Block {
  name: string;
  first: number;
  column: number;
  text: string;
  /** In a line that goes on, a match that starts past here is left to the next window. */
  until?: number;
}

/** One call's search. It reports what it left out, so that "no matches" never misleads. */
export class Search {
  readonly #root: Root;
  readonly #start: Entry;
  readonly #inFolder: boolean;
  readonly #signal: AbortSignal;
  readonly #skipped: string[] = [];
  readonly #limited = timeLimiter();
  #foundFiles = false;

  constructor(root: Root, path: string, signal: AbortSignal) {
    this.#root = root;
    this.#start = root.find(path);
    this.#signal = signal;
    this.#inFolder = statSync(this.#start.real).isDirectory();
  }

  list(offset: number): Promise<string> {
    if (!this.#inFolder) return Promise.resolve(`${this.#start.name} is a file.`);
    const names = children(this.#start).map(({ name, kind }) => (kind.isDirectory() ? `${name}/` : name));
    return this.#page([names], offset, () => 'The folder is empty.');
  }

  glob(pattern: string, offset: number): Promise<string> {
    return this.#page(this.#files(pattern), offset, () => `No files match.${globHint(pattern)}`);
  }

  grep(pattern: string, glob: string, offset: number, encoding?: string): Promise<string> {
    const { expression, hint } = textPattern(pattern);
    const none = () =>
      this.#foundFiles || !this.#inFolder || glob === '*'
        ? `No matches.${hint}`
        : `No files match ${glob}, so none was searched.${globHint(glob)}`;
    return this.#page(this.#matches(expression, glob, encoding), offset, none);
  }

  async #page(
    batches: AsyncIterable<(string | Entry)[]> | string[][],
    offset: number,
    none: () => string,
  ): Promise<string> {
    const page: string[] = [];
    let [seen, room] = [0, PAGE_TOKENS];
    filling: for await (const batch of batches) {
      for (const item of batch) {
        if (seen++ < offset) continue;
        const line = typeof item === 'string' ? item : item.name;
        room -= textTokens(line) + 1;
        const full = room < 0 || page.length === PAGE_LINES;
        page.push(full ? `[More: offset=${seen - 1}]` : line);
        if (full) break filling;
      }
    }
    if (!page.length) page.push(seen ? `[There are only ${seen} results.]` : `[${none()}]`);
    const named = this.#skipped.splice(0, SKIPPED_NAMED);
    if (this.#skipped.length) named.push(`${this.#skipped.length} more`);
    const way = named.some((name) => name.endsWith('(ignored)')) ? '. To search what is ignored, give it as path.' : '';
    if (named.length) page.push(`[Not searched: ${named.join(', ')}${way}]`);
    return page.join('\n');
  }

  async *#files(glob: string): AsyncGenerator<Entry[]> {
    const start = this.#start;
    if (!this.#inFolder) return yield [start];
    const pattern = isAbsolute(glob) ? `./${relative(start.real, glob).replaceAll(sep, '/')}` : glob;
    if (leadsOut(pattern.replace(/^\.\//, ''))) throw new Error(`${glob} leads out of the folder being searched.`);
    const expression = globPattern(pattern);
    const prefix = start.name === '.' ? 0 : start.name.length + 1;
    for await (const found of inBatches(walk(this.#root, start, pattern), this.#signal, () => 0)) {
      // A skipped folder might hold a match, but a skipped file matters only if it is one.
      const relevant = this.#limited(() =>
        found.filter(({ name, kind, skipped }) => (skipped && !kind.isFile()) || expression.test(name.slice(prefix))),
      );
      for (const { name, kind, skipped } of relevant)
        if (skipped && kind.name !== '.git') this.#skipped.push(`${name} (${skipped})`);
      this.#foundFiles ||= relevant.some(({ kind }) => !kind.isDirectory());
      yield relevant.filter(({ skipped }) => !skipped);
    }
  }

  async *#matches(expression: RegExp, glob: string, encoding?: string): AsyncGenerator<string[]> {
    let last = '';
    function matchesIn({ name, first, column, text, until = Infinity }: Block): string[] {
      const found: string[] = [];
      for (const [index, line] of text.split('\n').entries()) {
        const before = index ? 0 : column;
        expression.lastIndex = before ? 1 : 0; // A later window is not the start of its line.
        const match = expression.exec(line);
        if (!match || match.index > until || last === `${name}:${first + index}`) continue;
        last = `${name}:${first + index}`;
        found.push(`${last}: ${excerpt(line, match.index, before)}`);
      }
      return found;
    }
    for await (const files of this.#files(glob)) {
      for await (const blocks of inBatches(this.#blocks(files, encoding), this.#signal, ({ text }) => text.length)) {
        yield this.#limited(() => blocks.flatMap(matchesIn));
      }
    }
  }

  *#blocks(files: Entry[], encoding?: string): Generator<Block> {
    for (const file of files) {
      try {
        yield* blocksOf(file, encoding);
      } catch (error) {
        if (!this.#inFolder || error instanceof RangeError) throw error; // The RangeError is an unknown encoding.
        const reason = error instanceof Unreadable ? error.reason : 'out of reach';
        // Only the first few are named, and text that went unsearched matters more than images.
        this.#skipped[reason === 'binary' ? 'push' : 'unshift'](`${file.name} (${reason})`);
      }
    }
  }
}

function* blocksOf(file: Entry, encoding?: string): Generator<Block> {
  const { name } = file;
  let [first, column, text] = [1, 0, ''];
  for (const piece of pieces(file, encoding)) {
    text += piece;
    const end = text.lastIndexOf('\n');
    if (end >= 0) {
      yield { name, first, column, text: text.slice(0, end) };
      for (let at = -1; at < end; at = text.indexOf('\n', at + 1)) first++;
      [column, text] = [0, text.slice(end + 1)];
    } else if (text.length > CHUNK_BYTES) {
      yield { name, first, column, text, until: text.length - OVERLAP / 2 };
      const kept = slice(text, text.length - OVERLAP, text.length);
      [column, text] = [column + text.length - kept.length, kept];
    }
  }
  if (text) yield { name, first, column, text };
}

/** A long line is cut around its match, and shown with the `column` that `read_file` takes. */
function excerpt(line: string, at: number, before: number): string {
  if (line.length <= SHOWN_OF_LINE) return line;
  const start = slice(line, 0, Math.max(0, at - SHOWN_OF_LINE / 3)).length;
  const end = start + SHOWN_OF_LINE;
  return `[column=${before + start}] ${slice(line, start, end)}${end < line.length ? '…' : ''}`;
}
