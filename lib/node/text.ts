// Files as text: decoded strictly, in bounded memory.

import { closeSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { extname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { charactersIn, slice, textTokens } from '../plugins/text.ts';
import type { Entry } from './root.ts';

/** The size of one result: under the 10,000 tokens at which the runtime would offload it. */
export const PAGE_TOKENS = 8000;
export const CHUNK_BYTES = 64 * 1024;
export const MAX_WHOLE_BYTES = 32 * 1024 * 1024;
const JOURNAL = /^\s*\{"journal":"deeploop"/;

export const withLf = (text: string): string => (text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text);
export const withoutBom = (text: string): string => (text[0] === '\uFEFF' ? text.slice(1) : text);

/** A file that cannot be shown. `reason` is the short form, for a list of them. */
export class Unreadable extends Error {
  readonly reason: string;

  constructor({ name }: Entry, reason: string, detail: string) {
    super(`${name} is ${reason}${detail}`);
    this.reason = reason;
  }
}

/** Refuses all but regular files: opening a pipe would wait for ever. */
function statFile({ real, name }: Entry): Stats {
  const stats = statSync(real);
  if (stats.isFile()) return stats;
  throw new Error(`${name} ${stats.isDirectory() ? 'is a folder' : 'is not a regular file'}.`);
}

/** The file exactly as it is, a piece at a time. */
function* decode(file: Entry, encoding = 'utf-8'): Generator<string> {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  const bytes = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, statFile(file).size + 1));
  const fd = openSync(file.real, 'r');
  try {
    for (let [length, first] = [-1, true]; length !== 0; first = false) {
      length = readSync(fd, bytes);
      const chunk = bytes.subarray(0, length);
      // Other runs' journals can only be known by their header.
      if (first && JOURNAL.test(chunk.toString('utf8', 0, 30)))
        throw new Unreadable(file, 'protected', ': it is a journal.');
      let text: string | undefined;
      try {
        text = decoder.decode(chunk, { stream: length > 0 });
      } catch {}
      if (text === undefined || text.includes('\0')) throw notText(file, chunk, decoder.encoding);
      if (text) yield text;
    }
  } finally {
    closeSync(fd);
  }
}

function notText(file: Entry, chunk: Buffer, encoding: string): Unreadable {
  const wide = { fffe: 'utf-16le', feff: 'utf-16be' }[chunk.toString('hex', 0, 2)];
  if (chunk.includes(0) && !wide) {
    const type = extname(file.name).slice(1).toUpperCase() || 'unknown type';
    return new Unreadable(
      file,
      'binary',
      ` (${type}, ${statFile(file).size} bytes): it holds NULs, so it is not text.`,
    );
  }
  const advice = `read_file and grep take an encoding, such as ${wide ?? 'gbk, shift_jis or latin1'}`;
  return new Unreadable(file, `not ${encoding} text`, `. ${advice}; only UTF-8 files can be changed.`);
}

/** The file as the model sees it: no BOM, and every line ending a `\n`. */
export function* pieces(file: Entry, encoding?: string): Generator<string> {
  let previous: string | undefined;
  for (const text of decode(file, encoding)) {
    const splitEnding = previous?.endsWith('\r') && text[0] === '\n';
    yield withLf(previous === undefined ? withoutBom(text) : splitEnding ? text.slice(1) : text);
    previous = text;
  }
}

export function readWhole(file: Entry): string {
  const { size } = statFile(file);
  if (size > MAX_WHOLE_BYTES)
    throw new Error(`${file.name} has ${size} bytes, over the limit of 32 MiB for this tool.`);
  return [...decode(file)].join('');
}

/** Synchronous reads are several times faster than the thread pool. Between batches, the rest of the process runs. */
export async function* inBatches<T>(items: Iterable<T>, signal: AbortSignal, bytesOf: (item: T) => number) {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    batch.push(item);
    bytes += bytesOf(item) + 1024;
    if (bytes < 4 * CHUNK_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
    await setImmediate();
    signal.throwIfAborted();
  }
  yield batch;
}

export interface PageOptions {
  /** Lines to skip. */
  offset?: number;
  limit?: number;
  /** Characters to skip in the first line, so that even a file of one line can be paged. */
  column?: number;
  encoding?: string;
  tokens?: number;
}

/** Which characters of a file were shown. With no `to`, they reach its end. */
export interface Span {
  from: number;
  to?: number;
}

/** Numbered lines, and where to go on if there are more. */
export async function readPage(
  file: Entry,
  options: PageOptions,
  signal: AbortSignal,
): Promise<Span & { text: string }> {
  const { offset = 0, limit = 2000, column = 0, encoding, tokens = PAGE_TOKENS } = options;
  let [line, skipped, from, text, midLine] = [0, 0, 0, '', false];
  for await (const batch of inBatches(pieces(file, encoding || undefined), signal, (piece) => piece.length)) {
    for (const piece of batch) {
      let at = 0;
      for (let end = 0; line < offset && end >= 0;) {
        end = piece.indexOf('\n', at);
        at = end < 0 ? piece.length : end + 1;
        if (end >= 0) line++;
      }
      if (skipped < column && !text) {
        const end = piece.indexOf('\n', at);
        const step = Math.min(column - skipped, (end < 0 ? piece.length : end) - at);
        [at, skipped] = [at + step, skipped + step];
      }
      from += at;
      text += piece.slice(at);
      if (piece) midLine = !piece.endsWith('\n');
    }
    if (text.length > PAGE_TOKENS * 4) break;
  }
  if (text) {
    const [page, length] = numbered(text, offset, limit, skipped, tokens);
    return { text: page, from, ...(length !== undefined && { to: from + length }) };
  }
  if (!line && !midLine) return { text: '[The file is empty.]', from: 0 };
  throw new Error(`That is past the end of ${file.name}, whose last line is number ${line + Number(midLine)}.`);
}

/** The page, and how many characters of `text` it shows, unless that is all of them. */
function numbered(
  text: string,
  offset: number,
  limit: number,
  column: number,
  tokens: number,
): [page: string, length?: number] {
  const page: string[] = [];
  let [room, length] = [tokens, 0];
  for (const line of text.replace(/\n$/, '').split('\n')) {
    const shown = `${offset + page.length + 1}\t${line}`;
    room -= textTokens(shown) + 1;
    if (room < 0 && !page.length) {
      const part = slice(line, 0, charactersIn(line, tokens - 30));
      return [
        `${offset + 1}\t${part}\n[The line goes on: offset=${offset}, column=${column + part.length}]`,
        part.length,
      ];
    }
    if (room < 0 || page.length === limit)
      return [`${page.join('\n')}\n[More: offset=${offset + page.length}]`, length];
    page.push(shown);
    length += line.length + 1;
  }
  return [page.join('\n')];
}
