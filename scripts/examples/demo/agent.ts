// A lead that can only read and test, and a coder that edits. Neither can finish while a test fails.

import { execFile } from 'node:child_process';
import { createAgent, defineTool, type Model } from 'deeploop';
import { workspace } from 'deeploop/node';
import { verify } from 'deeploop/plugins';

const TESTS = 'cart.test.mjs';

export const TASK = 'Make a plan, then do it: run the tests, have the coder fix what fails, and run the tests again.';

export function mender(model: Model, root: string) {
  const testsPass = verify(() => failingTests(root));
  const files = workspace({
    root,
    allow: (path, access) => (access === 'write' && path === TESTS ? false : undefined),
  });
  const readAndEdit = {
    ...files,
    tools: files.tools?.filter(({ name }) => name === 'read_file' || name === 'edit_file'),
  };
  return createAgent({
    model,
    instructions: 'You lead work on a small project. You can run its tests. Only the coder can read and edit its code.',
    tools: [
      defineTool({
        name: 'run_tests',
        description: "Run the project's tests.",
        run: async (_args, { signal }) => (await failingTests(root, signal)) ?? 'All the tests pass.',
      }),
    ],
    plugins: [testsPass],
    generalPurpose: false,
    subagents: [
      {
        name: 'coder',
        description: 'Finds and fixes a bug. Tell it which test fails.',
        instructions: 'You fix bugs. Read the source file, then edit the line that is wrong. Never change a test.',
        todos: false,
        plugins: [readAndEdit, testsPass],
      },
    ],
    maxSteps: 30,
  });
}

/**
 * A short report that is the same on every run, or nothing if the tests pass.
 * The code under test is a model's, so it gets no environment, and with that no keys.
 */
export function failingTests(cwd: string, signal?: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { cwd, signal, env: {}, timeout: 30_000 };
    execFile(process.execPath, ['--test-reporter=tap', TESTS], options, (error, stdout, stderr) => {
      const failures = stdout
        .split(/^not ok \d+ - /m)
        .slice(1)
        .map(describe);
      const crash = stderr.replace(/^ +at .*\n/gm, '').trim();
      resolve(error ? failures.join('\n') || `The tests did not finish.\n${crash}` : undefined);
    });
  });
}

/** `tap` starts with the name of a failed test, and goes on with its details in YAML. */
function describe(tap: string): string {
  const [name, ...details] = tap
    .split(/^ +\.\.\.$/m, 1)
    .join()
    .split('\n');
  const field = (key: string) => details.find((line) => line.startsWith(`  ${key}: `))?.slice(key.length + 4);
  const why = field('expected') ? `expected ${field('expected')}, got ${field('actual')}` : field('error');
  return `The test "${name}" in ${TESTS} fails: ${why}.`;
}
