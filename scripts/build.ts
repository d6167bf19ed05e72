// Bundles lib into dist. A few files load much faster than fifty, and shared chunks keep each class single.

import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

const { outdir = 'dist', 'no-types': noTypes } = parseArgs({
  options: { outdir: { type: 'string' }, 'no-types': { type: 'boolean' } },
}).values;
const entries = [
  'index',
  'index.node',
  'core/index',
  'openai/index',
  'plugins/index',
  'progress/index',
  'node/index',
  'postgres/index',
  'testing/index',
  'cli/bin',
];

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: entries.map((entry) => `lib/${entry}.ts`),
  outdir,
  outbase: 'lib',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'neutral',
  packages: 'external',
  external: ['node:*'],
  target: 'es2024',
  charset: 'utf8',
});

if (!noTypes) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'lib/tsconfig.json', '--outDir', outdir], { stdio: 'inherit' });
}
