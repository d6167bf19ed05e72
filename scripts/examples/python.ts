// Python for the examples and the evaluation. A model writes the code, so it runs without our keys.

import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { defineTool } from 'deeploop';

export interface PythonOptions {
  cwd?: string;
  /** A program and arguments to put before Python, such as a sandbox. */
  wrapper?: readonly string[];
  input?: string;
  signal?: AbortSignal;
}

const TIMEOUT_SECONDS = 120;
const INHERITED = /^(PATH|HOME|LANG|TZ|TMPDIR|TEMP|SYSTEMROOT|USERPROFILE|APPDATA)$/i;
const SETTINGS = {
  PYTHONUTF8: '1',
  PYTHONDONTWRITEBYTECODE: '1', // cached bytecode hides an edit of the same size in the same second
  PYTHONPATH: fileURLToPath(new URL('excel', import.meta.url)), // for tables.py
  MPLBACKEND: 'Agg',
};

/** Resolves with what it printed, whatever its exit status. Rejects only if it cannot start, or is aborted. */
export function python(args: string[], { cwd, wrapper = [], input, signal }: PythonOptions = {}) {
  const [program = '', ...rest] = [...wrapper, process.env.PYTHON || 'python3', ...args];
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    ...SETTINGS,
  };
  const limits = { timeout: TIMEOUT_SECONDS * 1000, maxBuffer: 2 ** 20, killSignal: 'SIGKILL' } as const;
  return new Promise<{ ok: boolean; output: string }>((resolve, reject) => {
    const child = execFile(program, rest, { cwd, env, signal, ...limits }, (error, stdout, stderr) => {
      const flooded = `${error?.code}`.endsWith('MAXBUFFER');
      if (typeof error?.code === 'string' && !flooded) return reject(error);
      const limit = flooded ? '1 MB of output' : error?.killed && `${TIMEOUT_SECONDS} s`;
      resolve({ ok: !error, output: `${limit ? `Stopped after ${limit}.\n` : ''}${stdout}${stderr}`.trim() });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** What to tell the user if Python or one of these packages is missing. */
export async function missingPython(...packages: string[]): Promise<string | undefined> {
  const probe = 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))';
  const { ok } = await python(['-c', probe, ...packages]).catch(() => ({ ok: false }));
  if (ok) return;
  return `This needs Python with ${packages.join(', ')}. Run "pip install -r scripts/examples/requirements.txt", or set PYTHON to an interpreter that has them.`;
}

export const pytest = (options: PythonOptions) =>
  python(['-m', 'pytest', '-q', '--tb=short', '-p', 'no:cacheprovider'], options);

export const runTests = (options: PythonOptions) =>
  defineTool({
    name: 'run_tests',
    description: 'Run pytest on the project.',
    run: async (_, { signal }) => (await pytest({ ...options, signal })).output,
  });

export const pythonRunner = (options: PythonOptions) =>
  defineTool({
    name: 'python_runner',
    description:
      'Run a Python script in the working folder, and get what it prints. It has pandas, openpyxl and matplotlib.',
    parameters: { type: 'object', properties: { code: { type: 'string' } }, required: ['code'] },
    async run({ code }: { code: string }, { signal }) {
      const { ok, output } = await python(['-'], { ...options, input: unfenced(code), signal });
      if (!ok) throw new Error(output || 'Python failed and printed nothing.');
      return output || 'It ran without error, and printed nothing.';
    },
  });

/** Models often send code in a Markdown fence, with words around it. A fence inside a string is left alone. */
function unfenced(code: string): string {
  const parts = [''];
  for (const [index, piece] of code.split(/(""".*?"""|'''.*?''')/s).entries()) {
    const [first = '', ...rest] = index % 2 ? [piece] : piece.split(/```\w*[ \t]*$/m);
    parts.push(parts.pop() + first, ...rest);
  }
  return parts.length > 1 ? parts.filter((_, index) => index % 2).join('') : code;
}
