// Throwaway Postgres and Temporal servers on loopback, from the programs on the PATH.

import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { freePort } from '../../free-port.ts';

export function connect(url: string | undefined, options: pg.PoolConfig = {}): pg.Pool {
  const pool = new pg.Pool({ connectionString: url, ...options });
  pool.on('error', () => {}); // Without a listener, an idle connection that a restart breaks would end the process.
  return pool;
}

export interface Program {
  child: ChildProcess;
  isRunning(): boolean;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** Starts a program that ends when this process does, if not before. */
export async function launch(command: string, args: string[], options: SpawnOptions): Promise<Program> {
  const child = spawn(command, args, options);
  await once(child, 'spawn').catch(() => Promise.reject(missing(command)));
  const quit = () => child.kill('SIGINT');
  process.on('exit', quit);
  const ended = once(child, 'exit').then(() => process.off('exit', quit));
  return {
    child,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    async stop(signal = 'SIGINT') {
      child.kill(signal);
      await ended;
    },
  };
}

const missing = (command: string) => new Error(`${command} is not on the PATH. docs/scaling.md says how to get it.`);

/** Starts a server, and resolves once `probe` does. */
async function serve(command: string, args: string[], options: SpawnOptions, probe: () => Promise<unknown>) {
  const server = await launch(command, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  server.child.stderr?.on('data', (text) => (log = (log + text).slice(-2000)));
  for (let tries = 0; tries < 600 && server.isRunning(); tries++) {
    if (await probe().catch(() => false)) return server;
    await sleep(200);
  }
  await server.stop();
  throw new Error(`${command} did not start:\n${log}`);
}

export async function startPostgres() {
  const cwd = mkdtempSync(join(tmpdir(), 'deeploop-postgres-'));
  // Postgres refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);
  try {
    const args = ['-D', '.', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
    execFileSync('initdb', args, { cwd, ...user, stdio: 'pipe' });
  } catch (error) {
    rmSync(cwd, { recursive: true });
    throw (error as { status: number | null }).status === null ? missing('initdb') : error;
  }
  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const probe = () => {
    const pool = connect(url);
    return pool.query('select 1').finally(() => pool.end());
  };
  const start = () =>
    serve('postgres', ['-D', cwd, '-h', '127.0.0.1', '-p', `${port}`, '-k', ''], { cwd, ...user }, probe);
  let server = await start();
  return {
    url,
    pid: () => server.child.pid,
    /** Stops it as a crash would, with no checkpoint, and starts it again. */
    async crash(meanwhile?: () => unknown) {
      await server.stop('SIGQUIT');
      await meanwhile?.();
      server = await start();
    },
    async stop() {
      await server.stop();
      rmSync(cwd, { recursive: true });
    },
  };
}

export async function startTemporal() {
  const { Connection } = await import('@temporalio/client');
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const probe = async () => {
    const connection = Connection.lazy({ address, interceptors: [] });
    return connection.workflowService.describeNamespace({ namespace: 'default' }).finally(() => connection.close());
  };
  const args = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', `${port}`];
  const noCallingHome = ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
  const env = { PATH: process.env.PATH, HOME: tmpdir(), TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  const { stop, child } = await serve('temporal', [...args, ...noCallingHome], { env }, probe);
  return { address, pid: child.pid, stop };
}
