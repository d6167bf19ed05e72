// Packs the package, installs it in an empty project, and weighs the install and the browser bundles.
// It fails past a budget. With --write, it also puts the figures in docs/embedding.md.

import { ok } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { figure, rewrite, table } from '../bench/report.ts';
import { bundle, type Chunk } from './bundle.ts';
import { buildPackage, root } from './package.ts';

const [KB, MB] = [2 ** 10, 2 ** 20];

/** The whole root entry, gzipped, before ajv. It guards against growth; the aim is 20 KB. */
const BUNDLE_BUDGET = 35 * KB;
const INSTALL_BUDGET = { packages: 7, bytes: 4.5 * MB };

const ONE_TOOL = `import { createAgent, defineTool, openai } from 'deeploop';
const now = defineTool({ name: 'now', run: () => Date.now() });
console.log(await createAgent({ model: openai(), tools: [now] }).run('What time is it?'));`;

const { write } = parseArgs({ options: { write: { type: 'boolean' } } }).values;
const project = realpathSync(mkdtempSync(join(tmpdir(), 'deeploop-size-')));
process.once('exit', () => rmSync(project, { recursive: true, force: true }));
const npm = (cwd: string, ...args: string[]) =>
  execFileSync('npm', [...args, '--loglevel=error'], { cwd, encoding: 'utf8' });

const source = join(project, 'source');
mkdirSync(source);
buildPackage(source, { types: true });
// It is built already, and some versions of npm run `prepare` even with --ignore-scripts.
npm(source, 'pkg', 'delete', 'scripts.prepare');
const tarball = npm(source, 'pack').trim();
writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
npm(project, 'install', '--no-audit', '--no-fund', '--prefer-offline', join(source, tarball));

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => statSync(join(entry.parentPath, entry.name)));
const files = filesIn(join(project, 'node_modules'));
const bytes = sum(files.map((file) => file.size));
const onDisk = sum(files.map((file) => file.blocks * 512));
const own = sum(filesIn(join(project, 'node_modules/deeploop')).map((file) => file.size));
const packages = Object.keys(JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8')).packages).length - 1;

async function chunksOf(code: string, splitting = true): Promise<Chunk[]> {
  writeFileSync(join(project, 'entry.js'), code);
  return bundle(project, 'entry.js', { splitting });
}
const gzipped = (chunks: Chunk[]) => sum(chunks.map(({ text }) => gzipSync(text, { level: 9 }).length));
const minified = (chunks: Chunk[]) => sum(chunks.map(({ text }) => Buffer.byteLength(text)));
const row = (title: string, chunks: Chunk[]) => [
  title,
  figure(minified(chunks) / KB, 1),
  figure(gzipped(chunks) / KB, 1),
];
const eager = (chunks: Chunk[]) => chunks.filter((chunk) => chunk.eager);

const whole = await chunksOf("export * from 'deeploop';");
const text = `${table([
  ['Browser bundle', 'Minified, KB', 'Gzipped, KB'],
  row('Every export of `deeploop`', eager(whole)),
  row('An agent with one tool', eager(await chunksOf(ONE_TOOL))),
  row(
    'Chunks that load only if used, such as ajv',
    whole.filter((chunk) => !chunk.eager),
  ),
  row('An agent with one tool, as one file with those chunks in it', await chunksOf(ONE_TOOL, false)),
])}

Installed, it is ${packages} packages and ${figure(bytes / MB, 1)} MB of files (${figure(onDisk / MB, 1)} MB in disk blocks), \
of which deeploop itself is ${figure(own / MB, 1)} MB.`;
console.log(text);
if (write) rewrite(join(root, 'docs/embedding.md'), 'size', text);

ok(gzipped(eager(whole)) <= BUNDLE_BUDGET, `The root entry is over its budget of ${BUNDLE_BUDGET / KB} KB.`);
ok(packages <= INSTALL_BUDGET.packages && bytes <= INSTALL_BUDGET.bytes, 'The install is over its budget.');
