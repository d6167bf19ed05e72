// `npm start`: an agent mends a copy of ./project. The exit status is that of its tests, run once more at the end.

import { execFile } from 'node:child_process';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createAgent, defineTool, type Model } from 'deeploop';
import { workspace } from 'deeploop/node';
import { printable, terminalView } from 'deeploop/progress';
import { exampleModel, localModel } from '../model.ts';
import { replies } from './script.ts';

const PROJECT = new URL('project/', import.meta.url);
const TESTS = 'cart.test.mjs';
const TASK = 'A test fails in this project. Plan, find the bug, have the coder fix it, and run the tests.';

function mender(model: Model, root: string) {
  return createAgent({
    model,
    instructions: 'You lead work on a small project. You can read files and run tests. Only the coder can edit.',
    plugins: [workspace({ root, readOnly: true })],
    tools: [
      defineTool({
        name: 'run_tests',
        description: "Run the project's tests.",
        run: async (_args, { signal }) => (await runTests(root, signal)).report,
      }),
    ],
    generalPurpose: false,
    subagents: [
      {
        name: 'coder',
        description: 'Edits source files. Tell it the file, and what is wrong.',
        instructions: 'Read the file, make the smallest edit that fixes the bug, and say what you changed.',
        todos: false,
        plugins: [
          workspace({ root, allow: (path, access) => (access === 'write' && path === TESTS ? false : undefined) }),
        ],
      },
    ],
    maxSteps: 30,
  });
}

/** The code under test is a model's, so it gets no environment, and with that no keys. */
function runTests(cwd: string, signal?: AbortSignal): Promise<{ passed: boolean; report: string }> {
  return new Promise((resolve) => {
    const options = { cwd, signal, env: {}, timeout: 30_000 };
    execFile(process.execPath, ['--test-reporter=spec', TESTS], options, (error, stdout, stderr) =>
      resolve({
        passed: !error,
        report: `${error ? 'FAILED' : 'PASSED'}\n${stdout}${stderr}`.replace(/^ +at .*\n/gm, ''),
      }),
    );
  });
}

async function demo(): Promise<boolean> {
  const { local } = parseArgs({ options: { local: { type: 'boolean' } } }).values;
  const { model, label, close } = await (local ? localModel() : exampleModel(replies));
  const root = await mkdtemp(join(tmpdir(), 'deeploop-demo-'));
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort());
  try {
    await cp(PROJECT, root, { recursive: true });
    console.log(`${label}\n\nTask: ${TASK}\n`);
    const view = terminalView(process.stdout);
    const said = await mender(model, root)
      .run(TASK, { onEvent: view.onEvent, signal: interrupt.signal })
      .then(
        ({ answer = '' }) => answer,
        (error: Error) => (interrupt.signal.aborted ? 'Interrupted.' : `The run failed. ${error.message}`),
      );
    view.close();
    console.log(`\n${printable(said)}\n`);

    const { passed, report } = await runTests(root);
    console.log(passed ? 'Checked once more: the tests pass.' : `Checked once more: ${printable(report)}`);
    return passed;
  } finally {
    await close();
    await rm(root, { recursive: true, force: true });
  }
}

try {
  process.exitCode = (await demo()) ? 0 : 1;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
}
