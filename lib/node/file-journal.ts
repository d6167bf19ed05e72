import { type Stats, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, readlink, realpath } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Journal, JournalWriter } from '../core/index.ts';
import { recent } from '../recent.ts';
import { type Contents, decode, empty, encode } from './journal-lines.ts';
import { type Lock, lock } from './lock.ts';

export interface FileJournal extends Journal {
  /** Absolute. */
  readonly path: string;
}

/** A journal in an append-only JSONL file that only its owner can read. The file and its folder are made as needed. */
export function fileJournal(file: string | URL): FileJournal {
  if (!(file instanceof URL) && (typeof file !== 'string' || !file)) {
    throw new TypeError("fileJournal needs the path of a file, as in fileJournal('runs/1.jsonl').");
  }
  const path = resolve(file instanceof URL ? fileURLToPath(file) : file);
  return {
    path,
    read: async () => (find(path) ? (await decode(path)).events : []),
    async open() {
      if (!find(path)) await makeFolder(dirname(path));
      const target = await followLinks(path);
      const held = await lock(`${target}.lock`);
      return writer(target, held).catch(async (error) => {
        await held.release();
        throw error;
      });
    },
  };
}

const lastClosed = /* @__PURE__ */ recent<Contents & { stamp: string }>();

/** Differs after any change to the file. */
const stampOf = (stats: Stats | undefined): string =>
  `${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`;

/** Leaves the file as it is until the first append, so a run that is refused changes nothing. */
async function writer(path: string, held: Lock): Promise<JournalWriter> {
  let known = find(path);
  const cached = lastClosed.take(path);
  let { events, crc, length, missing } =
    cached?.stamp === stampOf(known) ? cached : known ? await decode(path) : empty();
  /** The file as this writer last saw it. It is missing while a write is under way, and after one that failed. */
  let stamp: string | undefined = stampOf(known);
  let handle: FileHandle | undefined;

  /** The lock does not stop an editor, or a writer that comes by a hard link. This notices them. */
  function expectSize(size: number | undefined): string {
    const now = find(path);
    if (held.isHeld() && now?.size === size && now?.ino === known?.ino) return stampOf(now);
    throw new Error(`${path} was changed, removed or taken over during this run, so the run has stopped.`);
  }

  async function begin(): Promise<FileHandle> {
    handle = await open(path, 'a', 0o600);
    if (known && known.size > length) await handle.truncate(length);
    if (known && !length) await handle.chmod(0o600);
    if (!length) await syncFolder(dirname(path));
    known = await handle.stat();
    return handle;
  }

  return {
    events: events.slice(),
    async append(batch) {
      const before = stamp;
      stamp = undefined;
      const lines: Buffer[] = [Buffer.from(missing)];
      for (const event of batch) {
        const encoded = encode(event, crc);
        lines.push(encoded.line);
        crc = encoded.crc;
      }
      const bytes = Buffer.concat(lines);
      const isUntouched = expectSize(handle ? length : known?.size) === before;
      const file = handle ?? (await begin());
      await file.appendFile(bytes);
      length += bytes.length;
      missing = '';
      await file.datasync();
      const after = expectSize(length);
      for (const event of batch) events.push(event);
      if (isUntouched) stamp = after;
    },
    async close() {
      if (stamp) lastClosed.put(path, { events, crc, length, missing, stamp }, length);
      try {
        await handle?.close();
      } finally {
        await held.release();
      }
    },
  };
}

/** Synchronous, since each append looks twice, and the thread pool costs far more than the look. */
function find(path: string): Stats | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found && !found.isFile()) throw new Error(`${path} is a folder or a device. A journal needs the path of a file.`);
  return found;
}

/** So that every path to a file leads to one lock, even before the file exists. */
async function followLinks(path: string): Promise<string> {
  const link = await readlink(path).catch(() => undefined);
  return link ? followLinks(resolve(await realpath(dirname(path)), link)) : path;
}

async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; first && made.startsWith(first); made = dirname(made)) await syncFolder(dirname(made));
}

/** A new name outlasts a power cut only once its folder is synced. Windows neither can nor needs to. */
async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
