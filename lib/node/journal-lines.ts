// The format of a journal file: a header line, then one event a line. Each event ends with a checksum of itself and
// all before it, so a line that was changed, lost, repeated or moved is noticed even though it is still JSON.

import { createReadStream } from 'node:fs';
import { crc32 } from 'node:zlib';
import { JOURNAL_FORMAT, parseJson, type StoredEvent } from '../core/index.ts';

const HEADER = `{"journal":"deeploop","format":${JOURNAL_FORMAT}}`;

const seal = (crc: number) => `,"crc":"${crc.toString(16).padStart(8, '0')}"}`;
const SEAL_LENGTH = seal(0).length;

/** The line for an event that follows the checksum `previous`, and its own checksum. */
export function encode(event: StoredEvent, previous: number): { line: Buffer; crc: number } {
  const body = JSON.stringify(event).slice(0, -1);
  const crc = crc32(body, previous);
  return { line: Buffer.from(`${body}${seal(crc)}\n`), crc };
}

/** The reverse, or nothing if the checksum is wrong. */
function unseal(line: string, previous: number): { event: StoredEvent; crc: number } | undefined {
  const body = line.slice(0, -SEAL_LENGTH);
  const crc = crc32(body, previous);
  return line.endsWith(seal(crc)) ? { event: JSON.parse(`${body}}`), crc } : undefined;
}

export interface Contents {
  events: StoredEvent[];
  crc: number;
  /** The number of bytes that are sound. Any beyond are blank, or a torn line. */
  length: number;
  /** What must be written after those before the next event. */
  missing: string;
}

export const empty = (): Contents => ({ events: [], crc: 0, length: 0, missing: `${HEADER}\n` });

export async function decode(path: string): Promise<Contents> {
  const contents = empty();
  let number = 0;
  let offset = 0;
  for await (const bytes of linesOf(path)) {
    number++;
    offset += bytes.length;
    const isWhole = bytes.at(-1) === NEWLINE;
    const line = bytes.toString().trim(); // An editor may have added a BOM, a CR or a blank line.
    if (!line) continue;
    if (!contents.length) {
      if (!isWhole && HEADER.startsWith(line)) break;
      checkHeader(path, line);
    } else {
      const sound = unseal(line, contents.crc);
      if (!sound && !isWhole && isTorn(line, contents.crc)) break;
      if (!sound) {
        throw new Error(
          `${path} is damaged at line ${number}: that line was changed, or one before it was removed. ` +
            'Restore the file from a copy, or start a new journal.',
        );
      }
      contents.events.push(sound.event);
      contents.crc = sound.crc;
    }
    contents.length = offset;
    contents.missing = isWhole ? '' : '\n';
  }
  return contents;
}

/** A write that was cut short is safe to drop, as nothing was done on its word. It is neither JSON nor a whole event. */
const isTorn = (line: string, previous: number) =>
  parseJson(line) === undefined && !unseal(line.slice(0, -1), previous);

function checkHeader(path: string, line: string): void {
  if (line === HEADER) return;
  const { journal, format } = (parseJson(line) ?? {}) as Record<string, unknown>;
  if (journal === 'deeploop' && typeof format === 'number' && format !== JOURNAL_FORMAT) {
    throw new Error(`${path} has format ${format}, and this release reads format ${JOURNAL_FORMAT}. Upgrade deeploop.`);
  }
  if (journal === 'deeploop') throw new Error(`${path} is damaged: it was reformatted. Restore the file from a copy.`);
  throw new Error(`${path} is not a journal: its first line must be ${HEADER}, in UTF-8. Choose another path.`);
}

const NEWLINE = 10;
const CHUNK = 1 << 20;

/** Each line with its line break, as bytes: a cut must be exact to the byte, and a file may not fit in a string. */
async function* linesOf(path: string): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let isFirst = true;
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK }) as AsyncIterable<Buffer>) {
    // No header is this long, so a large file of another kind is refused unread.
    if (isFirst && chunk.length === CHUNK && !chunk.includes(NEWLINE)) checkHeader(path, '');
    isFirst = false;
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield Buffer.concat([...pieces, chunk.subarray(start, end + 1)]);
      pieces = [];
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  if (pieces.length) yield Buffer.concat(pieces);
}
