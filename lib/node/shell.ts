import { existsSync } from 'node:fs';
import { type Call, type Context, checkOptions, type Plugin, type Tool } from '../core/index.ts';
import type { CallFilter } from '../plugins/approval.ts';
import { plainValidator as validator } from '../plugins/plain-validator.ts';
import { runCommand } from './command.ts';
import { Output } from './output.ts';
import { existingFolder } from './root.ts';
import * as schemas from './schemas.ts';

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

/** The `execute` tool. It is no sandbox: a command can do whatever this process can. */
export function shell(options: ShellOptions): Plugin {
  const types = { cwd: 'string', approval: 'boolean|function', timeout: 'count', env: 'object', wrapper: 'array' };
  checkOptions('shell', options, types);
  if (process.platform === 'win32') throw new TypeError('shell needs POSIX process groups. On Windows, use WSL.');
  const { approval = true, timeout = 120_000, wrapper = [] } = options;
  const cwd = existingFolder('shell: cwd', options.cwd);
  const program = existsSync('/bin/bash') ? 'bash' : 'sh';

  const mustAsk = async (call: Call, ctx: Context) =>
    (typeof approval === 'function' ? await approval(call, ctx) : approval) !== false;

  const wrapTool: Plugin['wrapTool'] = async (call, next, ctx) => {
    // Hooks reach every descendant, and one of those may have a shell with other rules.
    const isOurs = ({ name }: Call) => ctx.agent.tools.byName.get(name)?.tool.run === run;
    return (await ctx.pauseIf((judged) => isOurs(judged) && mustAsk(judged, ctx))) ?? next(call);
  };

  const run: Tool<{ command: string }>['run'] = async (args, ctx) => {
    // The tool still asks when it has been taken out of its plugin.
    const isBare = !ctx.agent.plugins.some((plugin) => plugin.wrapTool === wrapTool);
    if (isBare && !ctx.answer && (await mustAsk({ name: 'execute', args }, ctx))) return ctx.pause();
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const env = { ...Object.fromEntries(inherited), TERM: 'dumb', NO_COLOR: '1', ...options.env };
    const output = new Output(ctx.agent.tools.byName.has('expand_result'));
    return runCommand([...wrapper, `/bin/${program}`, '-c', args.command], {
      cwd,
      env,
      timeout,
      output,
      signal: ctx.signal,
    });
  };

  const description = `Run a ${program} command. Each starts afresh in the working folder, with no input; background jobs end with it.`;
  return {
    name: 'shell',
    wrapTool,
    tools: [
      { name: 'execute', description, parameters: schemas.execute, validator, writes: 'files', timeout: Infinity, run },
    ],
  };
}
