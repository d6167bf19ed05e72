// `deeploop mock`: the test kit's servers, for agents in any language.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { parseArgs } from 'node:util';
import { kindOf, readJson } from '../testing/check.ts';
import { type Recorder, recordServer } from '../testing/record.ts';
import { replayServer } from '../testing/replay.ts';
import { type MockOptions, mockServer } from '../testing/server.ts';

const help = `Usage: deeploop mock <script.json> [options] [-- command…]
       deeploop mock <recording.json> --record <base URL> [options] [-- command…]
       deeploop mock <recording.json> --replay [options] [-- command…]

Serves an OpenAI-compatible API on 127.0.0.1. With a command, runs it with
OPENAI_BASE_URL set and stops when it ends. Without one, prints the base URL and
serves until interrupted. GET <base URL>/requests lists the requests so far.

A script is a list of replies, or an object with "replies" and server options:
  [{ "calls": [{ "name": "add", "args": { "a": 1, "b": 2 } }] }, { "text": "3" }]

Options:
  --port <number>      Listen on this port (default: a free one)
  --record <base URL>  Pass requests to a live server and save them in a new file
  --replay             Serve a recording
  --ignore <regex>     With --replay: text that may differ, such as a date (repeatable)
  -h, --help           Show this help

Exit status: the command's, if it failed; 1 if a request was refused or unexpected
or a reply went unused; 2 if the server could not start; otherwise 0.`;

const stopSignals = ['SIGINT', 'SIGTERM'] as const;

/** Messages quote what clients sent, which must not drive the terminal. */
const report = (message: string) => console.error(`deeploop mock: ${message.replace(/[^\P{Cc}\n]/gu, '\ufffd')}`);

function parse(argv: string[]) {
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const { values, positionals } = parseArgs({
    args: argv.slice(0, split),
    allowPositionals: true,
    options: {
      port: { type: 'string' },
      record: { type: 'string' },
      replay: { type: 'boolean' },
      ignore: { type: 'string', multiple: true },
      help: { type: 'boolean', short: 'h' },
    },
  });
  return { ...values, files: positionals, command: argv.slice(split + 1) };
}

async function start({
  files,
  port,
  record,
  replay,
  ignore,
}: ReturnType<typeof parse>): Promise<Recorder & { verify?(): void }> {
  const [file] = files;
  if (!file || files.length > 1) throw new Error('Name one file, and put any command after "--". See --help.');
  if (record !== undefined && replay) throw new Error('Choose one of --record and --replay.');
  if (ignore && !replay) throw new Error('--ignore needs --replay.');
  if (port !== undefined && !/^\d+$/.test(port)) throw new Error(`--port takes a number, not "${port}".`);
  const where = port === undefined ? {} : { port: Number(port) };

  if (record !== undefined) return recordServer({ file, upstream: record, ...where });
  if (replay)
    return replayServer({ file, ignore: ignore?.map((source) => new RegExp(source)), onProblem: report, ...where });
  const script = await readJson(file);
  const options = (kindOf(script) === 'list' ? { replies: script } : script) as MockOptions | null;
  if (!options?.replies) {
    throw new Error(`${file} must hold a list of replies, or an object with "replies". For a recording, add --replay.`);
  }
  return mockServer({ ...options, onProblem: report, ...where });
}

/** Waits for `work`, during which a signal to stop goes to `onSignal` instead of ending the process. */
async function trapping<T>(onSignal: (signal: NodeJS.Signals) => void, work: () => Promise<T>): Promise<T> {
  for (const signal of stopSignals) process.on(signal, onSignal);
  return work().finally(() => {
    for (const signal of stopSignals) process.off(signal, onSignal);
  });
}

async function serveUntilStopped(url: string): Promise<number> {
  const stop = new AbortController();
  return trapping(
    () => stop.abort(),
    async () => {
      console.log(url);
      await once(stop.signal, 'abort');
      return 0;
    },
  );
}

async function runCommand([program = '', ...args]: string[], env: Record<string, string>): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  try {
    const [status, signal] = await trapping(
      (received) => child.kill(received),
      () => once(child, 'exit'),
    );
    return status ?? 128 + constants.signals[signal as NodeJS.Signals];
  } catch (error) {
    report(`Cannot run ${program}: ${(error as Error).message}`);
    return 127;
  }
}

/** Takes the arguments after `mock`, and resolves with the exit status. */
export async function mock(argv: string[]): Promise<number> {
  let status: number | undefined;
  try {
    const options = parse(argv);
    if (options.help) {
      console.log(help);
      return 0;
    }
    const server = await start(options);
    // Only a live server needs the real key, and most clients refuse to start without one.
    const env = {
      OPENAI_BASE_URL: server.url,
      OPENAI_API_BASE: server.url,
      ...(!options.record && { OPENAI_API_KEY: 'scripted-key' }),
    };
    try {
      status = options.command.length ? await runCommand(options.command, env) : await serveUntilStopped(server.url);
    } finally {
      await server.close();
    }
    server.verify?.();
    return status;
  } catch (error) {
    report((error as Error).message);
    return status === undefined ? 2 : status || 1;
  }
}
