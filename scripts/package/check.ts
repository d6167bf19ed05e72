// Installs the package outside the checkout, from a tarball and from git, and uses it against a scripted model.

import { match } from 'node:assert';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { mockServer, type Replier } from 'deeploop/testing';
import { pages, snippetsOf } from './snippets.ts';

const checkout = process.cwd();
const scratch = mkdtempSync(join(tmpdir(), 'deeploop-package-'));
/** To a guided model's questions it says "no": it needs neither a plan nor a tool. */
const replies: Replier = ({ response_format: format }) => {
  const answer = JSON.stringify(format ?? '').includes('"no"') ? 'no' : 'A scripted answer.';
  return { text: format ? JSON.stringify({ name: 'final_answer', arguments: { answer } }) : answer };
};
const server = await mockServer({ replies });
const env = { ...process.env, OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' };

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const running = promisify(execFile)(command, args, { cwd, env, timeout: 600_000 });
  running.child.stdin?.end();
  const { stdout } = await running.catch((error) => {
    throw new Error(`${command} ${args.join(' ')} failed in ${cwd}:\n${error.stdout}${error.stderr}`);
  });
  return stdout;
}

function folder(...names: string[]): string {
  const path = join(scratch, ...names);
  mkdirSync(path, { recursive: true });
  return path;
}

async function install(name: string, ...packages: string[]): Promise<string> {
  const app = folder(name);
  writeFileSync(join(app, 'package.json'), '{ "private": true, "type": "module" }');
  await run(app, 'npm', 'install', ...packages);
  writeFileSync(join(app, 'readme.js'), snippetsOf('README.md')[0]?.code ?? '');
  match(await run(app, process.execPath, 'readme.js'), /A scripted answer/);
  for (const flags of [[], ['--guided']]) {
    match(await run(app, 'node_modules/.bin/deeploop', ...flags, 'Say something.'), /^A scripted answer\.\n$/);
  }
  console.log(`ok: the README's program and the command, installed from ${name}`);
  return app;
}

async function checkSnippets(app: string): Promise<void> {
  const programs = pages()
    .flatMap(snippetsOf)
    .filter(({ from }) => !from);
  for (const { name, code } of programs) writeFileSync(join(app, `${name}.ts`), code);
  const compilerOptions = { strict: true, target: 'ES2023', module: 'NodeNext', types: ['node'], outDir: 'out' };
  writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  await run(app, resolve('node_modules/.bin/tsc'));
  for (const { name } of programs) await run(folder('work', name), process.execPath, join(app, 'out', `${name}.js`));
  console.log(`ok: ${programs.length} snippets type-check and run`);
}

try {
  const packed = folder('packed');
  await run(checkout, 'npm', 'pack', '--pack-destination', packed);
  const tarball = join(packed, readdirSync(packed)[0] as string);
  await run(checkout, 'scripts/package/node_modules/.bin/publint', tarball, '--strict');
  await run(checkout, 'scripts/package/node_modules/.bin/attw', tarball, '--profile', 'esm-only');
  console.log('ok: publint and Are The Types Wrong');

  const { devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const forSnippets = ['zod', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
  await checkSnippets(await install('tarball', tarball, ...forSnippets));
  await install('git', `git+${pathToFileURL(checkout)}`);
} finally {
  await server.close();
  rmSync(scratch, { recursive: true, force: true });
}
