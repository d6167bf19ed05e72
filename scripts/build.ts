// Bundles lib into dist. A few files load much faster than fifty, and shared chunks keep each class single.

import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import './generate.ts';

const { outdir = 'dist', 'no-types': noTypes } = parseArgs({
  options: { outdir: { type: 'string' }, 'no-types': { type: 'boolean' } },
}).values;
const entries = [
  'index',
  'index.node',
  'plugins/index',
  'progress/index',
  'node/index',
  'postgres/index',
  'testing/index',
  'cli/bin',
];

const viaImportsMap = ({ path }: { path: string }) => ({ path: path.replace('ajv/dist', '#ajv'), external: true });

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
  target: 'es2023',
  charset: 'utf8',
  plugins: [{ name: 'ajv', setup: (build) => build.onResolve({ filter: /^ajv\/dist\// }, viaImportsMap) }],
});

// Node takes more than twice as long over ajv's seventy files as over one, which is a third of a cold start. So the
// "imports" of package.json give Node this bundle of the same ajv. Bundlers for other platforms get the package itself.
const { metafile } = await build({
  entryPoints: { '2020': 'ajv/dist/2020.js', 'standalone/index': 'ajv/dist/standalone/index.js' },
  outdir: `${outdir}/ajv`,
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  metafile: true,
});
const bundled = new Set(Object.keys(metafile.inputs).map((file) => /^.*node_modules\/[^/]+/.exec(file)?.[0]));
const licence = (folder?: string) => `${folder?.split('/').at(-1)}\n\n${readFileSync(`${folder}/LICENSE`, 'utf8')}`;
writeFileSync(`${outdir}/ajv/LICENSES.txt`, [...bundled].map(licence).join('\n\n'));

if (!noTypes) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'lib/tsconfig.json', '--outDir', outdir], { stdio: 'inherit' });
}
