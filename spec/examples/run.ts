import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { missingPython } from '../../scripts/examples/python.ts';

/** CI sets REQUIRE_TOOLS, so that nothing is skipped there. */
export const needs = (missing) => ({ skip: !process.env.REQUIRE_TOOLS && missing });
export const needsPython = async (...packages) => needs(await missingPython(...packages));

export function folderFor(t) {
  const folder = mkdtempSync(join(tmpdir(), 'deeploop-spec-'));
  t.teardown(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const endpoint = (server) => ({ OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'mock' });

/** Runs a script as a user would, with no endpoint unless `env` names one. */
export function runScript(t, path, args = [], env = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(OPENAI_|SEARXNG_|NODE_OPTIONS)/.test(name));
  const options = { env: { ...Object.fromEntries(inherited), ...env } };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--import=tsx', `scripts/${path}`, ...args], options, (error, stdout, stderr) => {
      const folder = /^(?:Folder|Snapshots): (.*deeploop-(?!spec)[\w-]+)/m.exec(stdout)?.[1];
      if (folder) t.teardown(() => rmSync(folder, { recursive: true }));
      resolve({ status: error?.code ?? 0, stdout, stderr, folder });
    });
  });
}
