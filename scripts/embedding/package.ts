import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '../..');

/** Builds the package in a folder of its own, and leaves the checkout's dist alone. */
export function buildPackage(folder: string, { types = false } = {}): void {
  const args = ['--import=tsx', 'scripts/build.ts', '--outdir', join(folder, 'dist'), ...(types ? [] : ['--no-types'])];
  execFileSync(process.execPath, args, { cwd: root, stdio: ['ignore', 'inherit', 'inherit'] });
  for (const file of ['package.json', 'LICENSE', 'README.md']) copyFileSync(join(root, file), join(folder, file));
}
