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

/** Gzipped. The preset's is for the chunks that load at once, and the kernel's for its one file. */
const BUDGET = { preset: 35 * KB, kernel: 19.5 * KB };
const INSTALL_BUDGET = { packages: 7, bytes: 4.5 * MB };

const ONE_TOOL = `import { createAgent, defineTool, openai } from 'deeploop';
const now = defineTool({ name: 'now', run: () => Date.now() });
console.log(await createAgent({ model: openai(), tools: [now] }).run('What time is it?'));`;

const KERNEL = `import { createLoop, defineTool } from 'deeploop/core';
import { chat } from 'deeploop/openai';
import { task, todos } from 'deeploop/plugins';
const now = defineTool({ name: 'now', parameters: globalThis.aStandardSchema, run: () => Date.now() });
const subagents = [{ name: 'clock', description: 'Tells the time.', tools: [now] }];
const agent = createLoop({ model: chat({ model: 'm', baseURL: location.href }), plugins: [todos(), task({ subagents })] });
for await (const event of agent.stream('What time is it?')) console.log(event);`;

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

const [kernel, preset] = [await chunksOf(KERNEL, false), await chunksOf(ONE_TOOL)];
const text = `${table([
  ['Browser bundle', 'Minified, KB', 'Gzipped, KB'],
  row('`createLoop` with `chat`, `todos` and `task`, as one file', kernel),
  row('`createAgent` with `openai` and one tool', eager(preset)),
  row(
    'Its chunks that load only if used, such as ajv',
    preset.filter((chunk) => !chunk.eager),
  ),
  row('The same as one file, with those chunks in it', await chunksOf(ONE_TOOL, false)),
])}

Installed, it is ${packages} packages and ${figure(bytes / MB, 1)} MB of files (${figure(onDisk / MB, 1)} MB in disk blocks), \
of which deeploop itself is ${figure(own / MB, 1)} MB.`;
console.log(text);
if (write) rewrite(join(root, 'docs/embedding.md'), 'size', text);

ok(!/import\(|Ajv/.test(kernel[0]?.text ?? ''), 'The kernel has a lazy import, or ajv.');
ok(gzipped(kernel) <= BUDGET.kernel, `The kernel is over its budget of ${BUDGET.kernel / KB} KB.`);
ok(gzipped(eager(preset)) <= BUDGET.preset, `The preset is over its budget of ${BUDGET.preset / KB} KB.`);
ok(packages <= INSTALL_BUDGET.packages && bytes <= INSTALL_BUDGET.bytes, 'The install is over its budget.');
