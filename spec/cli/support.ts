import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { scripted } from '../support.ts';

const root = fileURLToPath(new URL('../../', import.meta.url));

/** Bundles the command, since starting it through a TypeScript loader for every test would be slow. */
export async function bundle(name) {
  const outdir = join(root, '.tap', 'bundles', name);
  const entryPoints = { bin: join(root, 'lib/cli/bin.ts'), index: join(root, 'lib/index.node.ts') };
  await build({
    entryPoints,
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  });
  return { bin: join(outdir, 'bin.js'), index: join(outdir, 'index.js') };
}

/** A folder to work in, a scripted endpoint, and ways to run the command with them. */
export async function project(t, bin, replies, files = {}) {
  const { server, requests } = await scripted(t, replies);
  const top = t.testdir({ 项目: files });
  const [cwd, state] = [join(top, '项目'), join(top, 'state')];
  mkdirSync(state);
  const env = { PATH: process.env.PATH, XDG_STATE_HOME: state, OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' };

  function start(args, more = {}) {
    const child = spawn(process.execPath, [bin, ...args], { cwd, env, ...more });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name]?.setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output })) };
  }
  const journals = () => readdirSync(state, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
  return { cwd, env, requests, start, run: (...args) => start(args).ended, journals };
}

/** Polls until `check` gives something. The test's own timeout ends a wait that never does. */
export async function until(check) {
  while (!check()) await new Promise((resolve) => setTimeout(resolve, 20));
}
