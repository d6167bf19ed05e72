// `deeploop "task"`: from arguments to options, with nothing heavy loaded until they are known to be good.

import { isUtf8 } from 'node:buffer';
import { fstatSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buffer } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { printable } from '../progress/printable.ts';

const HELP = `Usage: deeploop [options] "task"
       deeploop [options] --resume [journal]
       deeploop mock --help       a scripted OpenAI-compatible server
       deeploop compile --help    validators for runtimes that forbid eval

Runs an agent in the current folder. It reads and edits files there, and asks
before each shell command. The answer goes to standard output, and progress to
standard error. A "-" in the task stands for standard input.

Options:
  -m, --model <name>        The model (default: OPENAI_MODEL)
      --context-window <n>  Its size in tokens, to compact before it is full
      --guided              Have the server hold each reply to a valid call or
                            the answer, which small local models need
      --language <en|zh>    The language of the built-in prompts
      --max-steps <n>       Model calls for each agent (default: 100)
  -a, --agent <file>        Run a module's default export instead
  -j, --journal <file>      Keep the conversation here, or continue the one here
  -r, --resume              Continue the run in a journal, or else the last
                            unfinished run in this folder
      --approve <id>        With --resume: allow a waiting call (repeatable)
      --reject <id>         With --resume: refuse one (repeatable)
  -y, --yes                 Allow every call without asking
      --json                Print events as JSON lines, and the result last
  -h, --help                Show this help
  -v, --version             Show the version

Environment: OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL, NO_COLOR

Exit status: 0 answered, 1 the run failed, 2 bad usage, 3 waiting for approval,
130 interrupted. After 1, 3 or 130, --resume goes on from where it stopped.

Examples:
  deeploop "Find out why the tests fail, and fix it"
  git diff | deeploop "Review this change:" - > review.md`;

const OPTIONS = {
  model: { type: 'string', short: 'm' },
  'context-window': { type: 'string' },
  guided: { type: 'boolean' },
  language: { type: 'string' },
  'max-steps': { type: 'string' },
  agent: { type: 'string', short: 'a' },
  journal: { type: 'string', short: 'j' },
  resume: { type: 'boolean', short: 'r' },
  approve: { type: 'string', multiple: true },
  reject: { type: 'string', multiple: true },
  yes: { type: 'boolean', short: 'y' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

const parse = (args: string[]) => parseArgs({ args, options: OPTIONS, allowPositionals: true });

export type Flags = ReturnType<typeof parse>['values'];

/** Resolves with the exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const { values: flags, positionals } = parse(argv.join() === 'help' ? ['--help'] : argv);
    if (flags.help || flags.version) {
      console.log(flags.help ? HELP : createRequire(import.meta.url)('deeploop/package.json').version);
      return 0;
    }
    if (flags.resume) flags.journal ??= positionals.shift();
    check(flags, positionals);
    const task = flags.resume ? undefined : await taskOf(positionals);
    const { session } = await import('./session.ts');
    return await session(task, flags);
  } catch (error) {
    const message = String((error as Error)?.message ?? error).replace(/To specify a positional.*/s, 'See --help.');
    console.error(`deeploop: ${printable(message)}`);
    return 2;
  }
}

function check({ resume, approve = [], reject = [] }: Flags, words: string[]): void {
  if (resume && words.length) throw new Error('--resume takes no task. To add a turn, use --journal <file> "task".');
  if (!resume && approve.length + reject.length) throw new Error('--approve and --reject need --resume.');
  const both = approve.find((id) => reject.includes(id));
  if (both) throw new Error(`${both} is both approved and rejected.`);
}

/** Standard input is read only when asked for, since many callers leave it open for ever. */
async function taskOf(words: string[]): Promise<string> {
  const bytes = words.includes('-') ? await buffer(process.stdin) : undefined;
  if (bytes && !isUtf8(bytes)) throw new Error('Standard input is not UTF-8 text. Convert it, as with iconv -t utf-8.');
  if (!bytes && fstatSync(0).isFIFO()) console.error('deeploop: Standard input is not read unless the task has a "-".');
  const piped = new TextDecoder().decode(bytes);
  const task = words.map((word) => (word === '-' ? `\n${piped}\n` : word)).join(' ');
  if (!task.trim()) throw new Error('Give it a task, as in: deeploop "Explain this project". See --help.');
  return task.trim();
}
