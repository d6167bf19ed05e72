// Builds the package and the workers into plain JavaScript, so that no loader runs in a measured process.

import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { buildPackage, root } from '../embedding/package.ts';

const here = import.meta.dirname;

/** Each sits below the node_modules whose packages it must see: ours, or the peers'. */
function scratch(parent: string): string {
  mkdirSync(join(parent, 'node_modules/.cache'), { recursive: true });
  const folder = mkdtempSync(join(parent, 'node_modules/.cache/bench-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export interface Stage {
  worker: string;
  cli: string;
}

export async function stage(): Promise<Stage> {
  if (!existsSync(join(here, 'node_modules/deepagents'))) {
    execFileSync('npm', ['ci'], { cwd: here, stdio: 'inherit' });
  }
  const [built, workers] = [scratch(root), scratch(here)];
  buildPackage(built);
  copyFileSync(join(here, 'package.json'), join(workers, 'package.json'));
  mkdirSync(join(workers, 'node_modules'));
  symlinkSync(built, join(workers, 'node_modules/deeploop'), 'junction');
  await build({
    absWorkingDir: here,
    entryPoints: ['worker.ts', 'probes/*.ts', 'runtimes/*.ts'],
    outdir: workers,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    // Or the paths in tsconfig.json would lead to the sources.
    tsconfigRaw: {},
  });
  return { worker: join(workers, 'worker.js'), cli: join(built, 'dist/cli/bin.js') };
}
