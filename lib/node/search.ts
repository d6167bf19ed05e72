// Listing and searching a tree of any size, a page at a time.

import { type Dirent, readdirSync, statSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { createContext, Script } from 'node:vm';
import { slice, textTokens } from '../core/index.ts';
import { type Entry, leadsOut, type Root } from './root.ts';
import { CHUNK_BYTES, inBatches, PAGE_TOKENS, pieces } from './text.ts';

const PAGE_LINES = 200;
const SHOWN_OF_LINE = 300;
/** A huge line is searched in windows, which share this many characters. */
const OVERLAP = 2000;
/** For one batch of about 256 KB, which an ordinary pattern gets through in a millisecond or two. */
const PATTERN_TIMEOUT = 1000;
const NOT_ENTERED = new Set(['.git', 'node_modules', '.venv', '__pycache__']);

/** One call's search. It remembers what it left out, so that "no matches" never misleads. */
export class Search {
  readonly #root: Root;
  readonly #start: Entry;
  readonly #signal: AbortSignal;
  readonly #skipped: string[] = [];
  readonly #script = new Script('work()');
  readonly #context = createContext();

  constructor(root: Root, path: string, signal: AbortSignal) {
    this.#root = root;
    this.#start = root.locate(path);
    this.#signal = signal;
    if (!statSync(this.#start.real, { throwIfNoEntry: false })) throw new Error(`${path} does not exist.`);
  }

  list(offset: number): Promise<string> {
    const lines = children(this.#start).map(({ name, kind }) => (kind.isDirectory() ? `${name}/` : name));
    return this.#page([lines], offset, 'The folder is empty.');
  }

  glob(pattern: string, offset: number): Promise<string> {
    return this.#page(this.#names(pattern), offset, 'No files match.');
  }

  grep(pattern: string, glob: string, offset: number, encoding?: string): Promise<string> {
    const { expression, problem } = textPattern(pattern);
    return this.#page(this.#matches(expression, glob, encoding), offset, `No matches.${problem}`);
  }

  async #page(batches: AsyncIterable<string[]> | string[][], offset: number, none: string): Promise<string> {
    const page: string[] = [];
    let [seen, room] = [0, PAGE_TOKENS];
    filling: for await (const lines of batches) {
      for (const line of lines) {
        if (seen++ < offset) continue;
        room -= textTokens(line) + 1;
        const full = room < 0 || page.length === PAGE_LINES;
        page.push(full ? `[More: offset=${seen - 1}]` : line);
        if (full) break filling;
      }
    }
    if (!page.length) page.push(seen ? `[There are only ${seen} results.]` : `[${none}]`);
    const { length } = this.#skipped;
    if (length)
      page.push(`[Not searched: ${this.#skipped.slice(0, 5).join(', ')}${length > 5 ? `, ${length - 5} more` : ''}]`);
    return page.join('\n');
  }

  async *#names(glob: string): AsyncGenerator<string[]> {
    for await (const files of this.#files(glob)) yield files.map(({ name }) => name);
  }

  async *#files(glob: string): AsyncGenerator<Entry[]> {
    const start = this.#start;
    if (!statSync(start.real).isDirectory()) return yield [start];
    const pattern = isAbsolute(glob) ? relative(start.real, glob).replaceAll(sep, '/') : glob;
    if (leadsOut(pattern)) throw new Error(`${glob} leads out of the folder being searched. Give a relative pattern.`);
    const expression = globPattern(pattern);
    const prefix = start.name === '.' ? 0 : start.name.length + 1;
    for await (const files of inBatches(this.#walk(start, pattern.split('/')), this.#signal, () => 0)) {
      yield this.#bounded(() => files.filter(({ name }) => expression.test(name.slice(prefix))));
    }
  }

  /** Depth first, by name. Links to folders are not followed, so there are no cycles. */
  *#walk(folder: Entry, asked: string[]): Generator<Entry> {
    for (const entry of children(folder)) {
      const { kind, name } = entry;
      try {
        const refused = this.#root.refusal(entry, 'read');
        const shunned = NOT_ENTERED.has(kind.name) && !asked.includes(kind.name);
        if (refused || shunned) this.#skipped.push(refused ? `${name} (protected)` : name);
        else if (kind.isDirectory()) yield* this.#walk(entry, asked);
        else if (kind.isFile()) yield entry;
        else if (statSync(this.#root.locate(name).real).isFile()) yield entry;
        else this.#skipped.push(name);
      } catch {
        this.#skipped.push(`${name} (out of reach)`);
      }
    }
  }

  async *#matches(expression: RegExp, glob: string, encoding?: string): AsyncGenerator<string[]> {
    let last = '';
    for await (const files of this.#files(glob)) {
      for await (const blocks of inBatches(this.#blocks(files, encoding), this.#signal, ({ size }) => size)) {
        const found: string[] = [];
        this.#bounded(() => {
          for (const { name, first, lines } of blocks) {
            lines.forEach((line, index) => {
              const at = line.search(expression);
              if (at < 0 || last === `${name}:${first + index}`) return;
              last = `${name}:${first + index}`;
              found.push(`${last}: ${excerpt(line, at)}`);
            });
          }
        });
        yield found;
      }
    }
  }

  *#blocks(
    files: Entry[],
    encoding?: string,
  ): Generator<{ name: string; first: number; lines: string[]; size: number }> {
    for (const file of files) {
      const { name } = file;
      let [first, rest] = [1, ''];
      try {
        for (const piece of pieces(file, encoding)) {
          const lines = (rest + piece).split('\n');
          const ended = lines.length - 1;
          rest = lines.pop() as string;
          if (rest.length > CHUNK_BYTES) {
            lines.push(rest);
            rest = rest.slice(-OVERLAP);
          }
          yield { name, first, lines, size: piece.length };
          first += ended;
        }
        if (rest) yield { name, first, lines: [rest], size: rest.length };
      } catch (error) {
        if (file === this.#start || error instanceof RangeError) throw error;
        this.#skipped.push(`${name} (${(error as NodeJS.ErrnoException).code ?? `not ${encoding ?? 'utf-8'} text`})`);
      }
    }
  }

  /** A script's timeout is the one thing that can interrupt a regular expression on this thread. */
  #bounded<T>(work: () => T): T {
    this.#context.work = work;
    try {
      return this.#script.runInContext(this.#context, { timeout: PATTERN_TIMEOUT });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw new Error('The pattern is too slow, so the search was stopped. Use fewer wildcards and no nested repeats.');
    }
  }
}

function children(folder: Entry): (Entry & { kind: Dirent })[] {
  const prefix = folder.name === '.' ? '' : `${folder.name}/`;
  return readdirSync(folder.real, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((kind) => ({ real: folder.real + sep + kind.name, name: prefix + kind.name, kind }));
}

function excerpt(line: string, at: number): string {
  const start = line.length > SHOWN_OF_LINE ? Math.max(0, at - SHOWN_OF_LINE / 3) : 0;
  const end = start + SHOWN_OF_LINE;
  return `${start ? '…' : ''}${slice(line, start, end)}${end < line.length ? '…' : ''}`;
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Models often mean `add(a, b)` as plain text, so a pattern also matches itself. */
function textPattern(pattern: string): { expression: RegExp; problem: string } {
  const source = pattern.replace(/^\(\?i\)/, '');
  const flags = source === pattern ? '' : 'i';
  let problem = source.includes('\n') ? ' A pattern is tried on one line at a time.' : '';
  for (const unicode of ['u', '']) {
    try {
      const alone = new RegExp(source, flags + unicode);
      return {
        expression: literal(source) === source ? alone : new RegExp(`${source}|${literal(source)}`, alone.flags),
        problem,
      };
    } catch (error) {
      if (!unicode) problem = ` The pattern was taken as plain text. ${(error as Error).message}`;
    }
  }
  return { expression: new RegExp(literal(source), flags), problem };
}

/** A pattern with no slash matches a file's name at any depth. Brackets also match themselves, for `[id].tsx`. */
export function globPattern(glob: string): RegExp {
  const translate = (text: string): string =>
    text.replace(/\*\*\/|\*+|\{[^{}]*\}|\[[^\]/]+\]|\\?./gsu, (token) => {
      if (token[0] === '*') return token === '*' ? '[^/]*' : token === '**/' ? '(?:.*/)?' : '.*';
      if (token === '?') return '[^/]';
      const inside = token.slice(1, -1);
      if (inside && token[0] === '{') return `(?:${inside.split(',').map(translate).join('|')})`;
      if (!inside || token[0] !== '[') return literal(token.replace(/^\\(?=.)/, ''));
      return `(?:${literal(token)}|(?!/)[${inside.replace(/^!/, '^').replace(/\\/g, '\\\\')}])`;
    });
  return new RegExp(`${glob.includes('/') ? '^' : '(?:^|/)'}${translate(glob.replace(/^\.\//, ''))}$`, 's');
}
