// The format of a journal file: a header line, then one event a line. Each event ends with a checksum of itself and
// all before it, so a line that was changed, lost, repeated or moved is noticed even though it is still JSON.

import { createReadStream } from 'node:fs';
import { crc32 } from 'node:zlib';
import { JOURNAL_FORMAT, parseJson, type StoredEvent } from '../core/index.ts';

const HEADER = `{"journal":"deeploop","format":${JOURNAL_FORMAT}}`;

const seal = (crc: number) => `,"crc":"${crc.toString(16).padStart(8, '0')}"}`;
const SEAL_LENGTH = seal(0).length;

/** The line for an event that follows the checksum `previous`, and its own checksum. */
export function encode(event: StoredEvent, previous: number): { line: string; crc: number } {
  const body = JSON.stringify(event).slice(0, -1);
  const crc = crc32(body, previous);
  return { line: `${body}${seal(crc)}\n`, crc };
}

export interface Contents {
  events: StoredEvent[];
  crc: number;
  /** The number of bytes that are sound. Any beyond are a torn line. */
  length: number;
  /** What must be written after those before the next event. */
  missing: string;
}

export const empty = (): Contents => ({ events: [], crc: 0, length: 0, missing: `${HEADER}\n` });

export async function decode(path: string): Promise<Contents> {
  const contents = empty();
  let number = 0;
  for await (const bytes of linesOf(path)) {
    const isWhole = bytes.at(-1) === NEWLINE;
    const line = bytes.toString().trim(); // An editor may have added a BOM, a CR or a blank line.
    if (++number === 1) {
      if (!isWhole && HEADER.startsWith(line)) break;
      checkHeader(path, line);
    } else if (line) {
      const body = line.slice(0, -SEAL_LENGTH);
      const crc = crc32(body, contents.crc);
      if (!line.endsWith(seal(crc))) {
        // A write that was cut short leaves neither a line break nor valid JSON, and nothing was done on its word.
        if (!isWhole && parseJson(line) === undefined) break;
        throw new Error(
          `${path} is damaged at line ${number}: that line was changed, or one before it was removed. ` +
            'Restore the file from a copy, or start a new journal.',
        );
      }
      contents.events.push(JSON.parse(`${body}}`));
      contents.crc = crc;
    }
    contents.length += bytes.length;
    contents.missing = isWhole ? '' : '\n';
  }
  return contents;
}

function checkHeader(path: string, line: string): void {
  if (line === HEADER) return;
  const { journal, format } = (parseJson(line) ?? {}) as Record<string, unknown>;
  if (journal === 'deeploop' && format !== JOURNAL_FORMAT) {
    throw new Error(`${path} has format ${format}, and this release reads format ${JOURNAL_FORMAT}. Upgrade deeploop.`);
  }
  throw new Error(`${path} is not a journal: its first line must be ${HEADER}, in UTF-8. Choose another path.`);
}

const NEWLINE = 10;

/** Each line with its line break, as bytes: a cut must be exact to the byte, and a file may not fit in a string. */
async function* linesOf(path: string): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let isFirst = true;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    // No header is this long, so there is no need to see the rest of the line to refuse it.
    if (isFirst && !chunk.includes(NEWLINE)) return yield chunk;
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
