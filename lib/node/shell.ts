import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type Call, type Context, checkOptions, type Plugin, slice, type Tool, textTokens } from '../core/index.ts';
import type { CallFilter } from '../plugins/approval.ts';
import { existingFolder } from './root.ts';
import * as schemas from './schemas.ts';
import { PAGE_TOKENS } from './text.ts';
import validator from './validators.generated.ts';

export interface ShellOptions {
  cwd: string;
  /** Whether a command waits for a person. By default all do; a predicate waives that by returning `false`. */
  approval?: boolean | CallFilter;
  /** In milliseconds: two minutes by default. */
  timeout?: number;
  /** Added to the few variables that a command inherits. */
  env?: Record<string, string | undefined>;
  /** A program and arguments to put before the shell, such as `['bwrap', …]`. */
  wrapper?: readonly string[];
}

/** A list of what to keep, since no list of what to drop knows every name that a key goes by. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_(ALL|CTYPE|COLLATE|MESSAGES|NUMERIC|TIME)|TZ|TMPDIR|VIRTUAL_ENV|CONDA_PREFIX|(JAVA|CARGO|RUSTUP)_HOME|GO(PATH|ROOT)|SSL_CERT_(FILE|DIR))$/;

/** Runs its arguments. If this process dies, however it dies, descriptor 3 closes and the group is ended. */
const SUPERVISOR = `exec 2>&1
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
"$@" 3<&-
status=$?; kill $!; wait $! 2>/dev/null; exit $status`;

/** The `execute` tool. It is no sandbox: a command can do whatever this process can. */
export function shell(options: ShellOptions): Plugin {
  const types = { cwd: 'string', approval: 'boolean|function', timeout: 'count', env: 'object', wrapper: 'array' };
  checkOptions('shell', options, types);
  if (process.platform === 'win32') throw new TypeError('shell needs POSIX process groups. On Windows, use WSL.');
  const { approval = true, timeout = 120_000, wrapper = [] } = options;
  const cwd = existingFolder('shell: cwd', options.cwd);
  const program = existsSync('/bin/bash') ? 'bash' : 'sh';

  const mustAsk = async (call: Call, ctx: Context) =>
    !ctx.answer && (typeof approval === 'function' ? await approval(call, ctx) : approval) !== false;

  const wrapTool: Plugin['wrapTool'] = async (call, next, ctx) => {
    // Hooks reach every descendant, and one of those may have a shell with other rules.
    const isOurs = ctx.agent.tools.byName.get(call.name)?.tool.run === run;
    return isOurs && (await mustAsk(call, ctx)) ? ctx.pause() : next(call);
  };

  const run: Tool<{ command: string }>['run'] = async (args, ctx) => {
    // The tool still asks when it has been taken out of its plugin.
    const isBare = !ctx.agent.plugins.some((plugin) => plugin.wrapTool === wrapTool);
    if (isBare && (await mustAsk({ name: 'execute', args }, ctx))) return ctx.pause();
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const env = { ...Object.fromEntries(inherited), TERM: 'dumb', NO_COLOR: '1', ...options.env };
    return execute([...wrapper, `/bin/${program}`, '-c', args.command], cwd, env, timeout, ctx.signal);
  };

  const description = `Run a ${program} command. Each starts afresh in the working folder, with no input; background jobs end with it.`;
  return {
    name: 'shell',
    wrapTool,
    tools: [{ name: 'execute', description, parameters: schemas.execute, validator, timeout: Infinity, run }],
  };
}

async function execute(argv: string[], cwd: string, env: NodeJS.ProcessEnv, timeout: number, signal: AbortSignal) {
  signal.throwIfAborted();
  if (!existsSync(cwd)) throw new Error('The working folder no longer exists.');
  const child = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
  });
  await once(child, 'spawn');
  const output = new Ends();
  child.stdout?.setEncoding('utf8').on('data', (text: string) => output.add(text));
  const closed = new Promise((resolve) => child.once('close', resolve));

  const deadline = AbortSignal.timeout(Math.min(Math.ceil(timeout), 2 ** 31 - 1));
  const exit = await once(child, 'exit', { signal: AbortSignal.any([signal, deadline]) }).catch(() => undefined);
  try {
    process.kill(-(child.pid as number), 'SIGKILL');
  } catch {} // The group is already empty.
  // A daemon that left the group may hold the pipe open for ever.
  const grace = setTimeout(() => child.stdio.forEach((stream) => void stream?.destroy()), 500);
  await closed;
  clearTimeout(grace);

  signal.throwIfAborted();
  const text = output.toString();
  if (!exit) throw new Error(`The command was stopped after ${timeout / 1000} s.${text && ` Its output:\n${text}`}`);
  return `${text}${text && '\n'}[${exit[1] ? `Ended by ${exit[1]}` : `Exit code ${exit[0]}`}]`;
}

/** The start and the end of an output of any length. */
class Ends {
  #head = '';
  #tail = '';
  #length = 0;

  add(text: string): void {
    const room = PAGE_TOKENS * 4;
    this.#length += text.length;
    if (this.#head.length < room) this.#head += text;
    this.#tail = (text.length < room ? this.#tail + text : text).slice(-room);
  }

  toString(): string {
    const [head, tail] = [this.#head, this.#tail];
    if (head.length === this.#length && textTokens(head) <= PAGE_TOKENS) return head.trimEnd();
    const ends = (size: number) => [slice(head, 0, size), slice(tail, tail.length - size, tail.length)] as const;
    let size = Math.floor(tail.length / 2);
    while (textTokens(ends(size).join('')) > PAGE_TOKENS) size = Math.floor(size * 0.9);
    const [start, end] = ends(size);
    return `${start}\n[${this.#length - start.length - end.length} characters left out]\n${end.trimEnd()}`;
  }
}
