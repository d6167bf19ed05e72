// The project's tests, as a short report that is the same on every run.

import { execFile } from 'node:child_process';

const TESTS = 'cart.test.mjs';

/** Nothing if they pass. The code under test is a model's, so it gets no environment, and with that no keys. */
export function failingTests(cwd: string, signal?: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { cwd, signal, env: {}, timeout: 30_000 };
    execFile(process.execPath, ['--test-reporter=tap', TESTS], options, (error, stdout, stderr) => {
      const [, ...failures] = stdout.split(/^not ok \d+ - /m);
      const crash = /^\w*Error.*/m.exec(stderr)?.[0] ?? '';
      resolve(error ? failures.map(describe).join('\n') || `The tests cannot run. ${crash}` : undefined);
    });
  });
}

/** `tap` starts with the name of a failed test, and goes on with its details in YAML. */
function describe(tap: string): string {
  const field = (key: string) => new RegExp(`^  ${key}: (.*)`, 'm').exec(tap.slice(0, tap.indexOf('\n  ...')))?.[1];
  const why = field('expected') ? `expected ${field('expected')}, got ${field('actual')}` : field('error');
  return `The test "${tap.split('\n', 1)}" in ${TESTS} fails: ${why}.`;
}
