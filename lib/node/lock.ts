// A lock that a dead process cannot keep. Node has no flock, so it is a folder that holds one claim: an empty file
// whose name tells its holder apart from every other process, and whose time the holder keeps fresh.

import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, readlink, rename, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** In milliseconds. A holder that cannot be looked up is taken for dead once its claim is as old as the lease. */
const LEASE = 10_000;
const HEARTBEAT = 1000;
/** The holder's pid, start time and process table, and an id for this claim. */
const CLAIM = /^\d+\.\d*\.[\da-f]{16}\.[\da-f]{8}$/;

export interface Lock {
  /** False once another process has taken this one for dead. */
  isHeld(): boolean;
  release(): Promise<void>;
}

/** Rejects while a live process, this one included, holds `folder`. */
export async function lock(folder: string): Promise<Lock> {
  const [table, started] = await Promise.all([processTable(), startOf(process.pid)]);
  const id = randomUUID().slice(0, 8);
  const name = [process.pid, started, table, id].join('.');
  const draft = `${folder}.${id}`;
  await mkdir(draft, { mode: 0o700 });
  try {
    await writeFile(join(draft, name), '');
    // A rename fails if the folder holds a claim, and a dead claim is removed by its own name. So when several
    // processes find one, none can remove another's, and exactly one gets in.
    for (let tries = 1; ; tries++) {
      const refusal = await rename(draft, folder).catch((error: Error) => error);
      if (!refusal) break;
      if (tries === 10) throw refusal;
      for (const claim of await readdir(folder).catch(() => [])) {
        if (!CLAIM.test(claim)) throw new Error(`${folder} is needed as a lock, but holds ${claim}. Move that away.`);
        if (await isAlive(folder, claim, table)) {
          throw new Error(
            `Another run holds ${folder}, in process ${Number.parseInt(claim, 10)}. ` +
              'Wait for that run, or use a journal for each conversation.',
          );
        }
        await remove(folder, claim);
      }
      await rmdir(folder).catch(() => {}); // Windows does not rename over an empty folder.
    }
  } catch (error) {
    await remove(draft, name);
    throw error;
  }

  const claim = join(folder, name);
  const beat = () => utimes(claim, new Date(), new Date()).catch(() => {});
  const heart = setInterval(beat, HEARTBEAT).unref();
  await beat(); // The draft may have waited out a lease.
  return {
    isHeld: () => existsSync(claim),
    release() {
      clearInterval(heart);
      return remove(folder, name);
    },
  };
}

async function remove(folder: string, claim: string): Promise<void> {
  await rm(join(folder, claim), { force: true });
  await rmdir(folder).catch(() => {}); // The next holder may be in already.
}

async function isAlive(folder: string, claim: string, ownTable: string): Promise<boolean> {
  const [pid, started, table] = claim.split('.');
  if (table === ownTable && started) return started === (await startOf(Number(pid)));
  if (table === ownTable && !exists(Number(pid))) return false;

  // The holder is in another container or on another machine, or its pid may have been reused. Listen for its heart.
  const first = await touchedAt(join(folder, claim));
  const deadline = Math.min(first ?? 0, Date.now()) + LEASE;
  while (Date.now() < deadline) {
    await sleep(HEARTBEAT / 10);
    const latest = await touchedAt(join(folder, claim));
    if (latest !== first) return latest !== undefined;
  }
  return false;
}

const touchedAt = async (path: string) => (await stat(path).catch(() => undefined))?.mtimeMs;

/** The same for two processes only if a pid means the same to both: one machine, one boot, one container. */
async function processTable(): Promise<string> {
  const linux = [readFile('/proc/sys/kernel/random/boot_id', 'utf8'), readlink('/proc/self/ns/pid')];
  const parts = await Promise.all(linux.map((part) => part.catch(() => '')));
  return createHash('sha256')
    .update([hostname(), ...parts].join())
    .digest('hex')
    .slice(0, 16);
}

/** When a running process began, which tells it from an earlier one with its pid. Empty off Linux. */
async function startOf(pid: number): Promise<string> {
  const status = await readFile(`/proc/${pid}/stat`, 'utf8').catch((error) => {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes(error.code)) return '';
    throw error;
  });
  const fields = status.slice(status.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? '' : (fields[19] ?? '');
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
