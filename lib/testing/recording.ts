// The recording file. Format 1 must open in every later release.
import { closeSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { checkFields, readJson } from './check.ts';
import { type Api, quote, type RequestBody } from './conversation.ts';

export const format = 'deeploop-recording';
const version = 1;

export interface Recorded {
  api: Api;
  request: RequestBody;
  status: number;
  headers: Record<string, string>;
  /** The response as text, one stream event an item. */
  body: string[];
  /** The bytes in each chunk as it arrived. They are kept apart from the text because one may end inside a character. */
  sizes: number[];
  /** Set if the response never ended: the server dropped it, or the client gave up waiting. */
  broken?: 'reset' | 'stall';
}

const fields = { api: 'string', request: 'object', status: 'number', headers: 'object', body: 'list', sizes: 'list' };

/** Indents only `depth` levels, so that a message or an event is one line to read, and one line in a diff. */
function layOut(value: unknown, depth: number, indent: string): string {
  if (!depth || !value || typeof value !== 'object') return JSON.stringify(value);
  if (Object.values(value).every((item) => typeof item === 'number')) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const lines = Object.entries(value).map(
    ([key, item]) =>
      `\n${indent}  ${isList ? '' : `${JSON.stringify(key)}: `}${layOut(item, depth - 1, `${indent}  `)}`,
  );
  return isList ? `[${lines}\n${indent}]` : `{${lines}\n${indent}}`;
}

/** Each exchange overwrites only the closing brackets, so the file is whole even if the recorder is killed later. */
export function createRecording(file: string) {
  const closing = '\n  ]\n}\n';
  let descriptor: number;
  try {
    mkdirSync(dirname(file), { recursive: true });
    descriptor = openSync(file, 'wx');
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(
      `Cannot record to ${file}: ${code === 'EEXIST' ? 'it exists. Delete it to record again.' : message}`,
      { cause },
    );
  }
  let end = 0;
  let count = 0;
  function write(text: string): void {
    const bytes = Buffer.from(text + closing);
    for (let done = 0; done < bytes.length;)
      done += writeSync(descriptor, bytes, done, bytes.length - done, end + done);
    end += bytes.length - closing.length;
  }
  write(`{\n  "format": "${format}",\n  "version": ${version},\n  "exchanges": [`);
  return {
    add: (exchange: Recorded) => write(`${count++ ? ',' : ''}\n    ${layOut(exchange, 3, '    ')}`),
    close: () => closeSync(descriptor),
  };
}

export async function readRecording(file: string | URL): Promise<Recorded[]> {
  const data = (await readJson(file)) as { format?: string; version?: number; exchanges?: Recorded[] } | null;
  if (data?.format !== format || !Array.isArray(data.exchanges))
    throw new Error(`${file} is not a deeploop recording.`);
  if (data.version !== version) {
    throw new Error(
      `${file} is in recording format ${quote(data.version)}, and this release reads ${version}. Upgrade deeploop.`,
    );
  }
  for (const [index, exchange] of data.exchanges.entries()) {
    checkFields(exchange, { ...fields, broken: 'string' }, `${file}: exchanges[${index}]`, Object.keys(fields));
  }
  return data.exchanges;
}
