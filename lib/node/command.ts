// Running one command in a process group of its own, bounded in time and output.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { LONGEST_TIMER } from '../core/index.ts';
import type { Output } from './output.ts';

/**
 * Runs its arguments, reports their status on descriptor 3, and asks what they left running to end. If this process
 * dies, however it dies, that descriptor closes and the second line ends the group. The output goes through `cat`
 * because Node's pipes are sockets, on which `> /dev/stderr` fails.
 */
const SUPERVISOR = `trap '' TERM
{ read -r _ <&3; kill -s KILL 0; } >/dev/null &
{ trap : TERM; "$@" 3<&-; echo $? >&3; kill 0; } 2>&1 | command -p cat
kill -s KILL $!; wait`;

/** Milliseconds from SIGTERM to SIGKILL. */
const GRACE = 1000;

interface Options {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeout: number;
  output: Output;
  signal: AbortSignal;
}

export async function runCommand(argv: string[], { cwd, env, timeout, output, signal }: Options): Promise<string> {
  signal.throwIfAborted();
  if (!existsSync(cwd)) throw new Error('The working folder no longer exists.');
  const child = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
  });
  await once(child, 'spawn');
  child.stdout?.setEncoding('utf8').on('data', (text: string) => output.add(text));
  const closed = new Promise((resolve) => child.once('close', resolve));

  const status = await within(timeout, signal, (settle) => {
    child.stdio[3]?.once('data', (line) => settle(`Exit code ${Number(String(line))}`));
    child.once('close', () => settle('Killed'));
  });
  if (!status) signalGroup(child, 'SIGTERM');
  await within(GRACE, undefined, (settle) => closed.then(() => settle('')));
  signalGroup(child, 'SIGKILL');
  await setImmediate(); // What has already arrived is read first.
  for (const stream of child.stdio) stream?.destroy(); // A daemon that left the group could hold them open for ever.

  signal.throwIfAborted();
  const text = output.toString();
  if (!status) throw new Error(`The command was stopped after ${timeout / 1000} s.${text && ` Its output:\n${text}`}`);
  return `${text}${text && '\n'}[${status}]`;
}

/** What `listen` settles with, or nothing if the time runs out or the signal aborts first. */
function within(
  milliseconds: number,
  signal: AbortSignal | undefined,
  listen: (settle: (value: string) => void) => void,
) {
  return new Promise<string | undefined>((resolve) => {
    const settle = (value?: string) => {
      clearTimeout(timer);
      resolve(value);
    };
    const timer = setTimeout(settle, signal?.aborted ? 0 : Math.min(milliseconds, LONGEST_TIMER));
    signal?.addEventListener('abort', () => settle());
    listen(settle);
  });
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    process.kill(-(pid as number), signal);
  } catch {} // The group is already empty.
}
