// The recipes of docs/embedding.md in a project of their own, with the built package, and the job that each must do.

import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mockServer } from 'deeploop/testing';
import { build } from 'esbuild';
import { buildPackage, root } from '../../scripts/embedding/package.ts';
import { call, calls, delegate, plan } from '../support.ts';

export const embedding = join(root, 'scripts/embedding');
export const binary = (name) => join(embedding, 'node_modules/.bin', name);
export const needs = (path) => ({ skip: !existsSync(path) && 'needs what .ci/embedding installs' });

/** Never rejects. It goes through `env -i`, because tap puts its own loader into any process that a spec starts. */
export const execute = (program, args, cwd, env = {}) =>
  new Promise((resolve) => {
    const settings = Object.entries({ PATH: process.env.PATH, HOME: cwd, ...env }).map((pair) => pair.join('='));
    execFile('env', ['-i', ...settings, program, ...args], { cwd, timeout: 120_000 }, (error, stdout, stderr) =>
      resolve({ failed: !!error, stdout, stderr }),
    );
  });

function copyPackage(name, folder) {
  const source = join(root, 'node_modules', name);
  cpSync(source, join(folder, 'node_modules', name), { recursive: true });
  const { dependencies = {} } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
  for (const dependency of Object.keys(dependencies)) {
    if (!existsSync(join(source, 'node_modules', dependency))) copyPackage(dependency, folder);
  }
}

const ZOD_TOOLS = `import { z } from 'zod';
z.config({ jitless: true });
export const refund = {
  name: 'refund',
  parameters: z.object({ order: z.string().min(1), amount: z.number().positive() }),
  run: ({ order, amount }) => 'Refunded ' + amount + ' on order ' + order + '.',
};`;

async function createProject() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'deeploop-embedding-')));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  write('package.json', '{ "type": "module" }');
  buildPackage(join(folder, 'node_modules/deeploop'));
  for (const name of ['ajv', 'undici', 'zod']) copyPackage(name, folder);
  const entryPoints = ['tools', 'agent', 'kernel', 'main', 'worker', 'page'].map(
    (name) => `${embedding}/recipes/${name}.ts`,
  );
  await build({ entryPoints, outdir: folder });

  const cli = 'node_modules/deeploop/dist/cli/bin.js';
  const { failed, stderr } = await execute(process.execPath, [cli, 'compile', 'tools.js'], folder);
  if (failed) throw new Error(stderr);
  const [tools, validators, none] = [read('tools.js'), read('validators.js'), 'export default undefined;'];
  const ways = { compiled: [tools, validators], zod: [ZOD_TOOLS, none], ajv: [tools, none], kernel: [ZOD_TOOLS, none] };
  const programs = ['worker.js', 'page.js'].map((name) => [name, read(name)]);
  write('bare-model.js', "export * from 'deeploop/core'; export { chat as openai } from 'deeploop/openai';");
  return (way) => {
    write('tools.js', ways[way][0]);
    write('validators.js', ways[way][1]);
    for (const [name, code] of programs) {
      const onKernel = code.replace('"deeploop"', '"./bare-model.js"').replace('./agent.js', './kernel.js');
      write(name, way === 'kernel' ? onKernel : code);
    }
    return folder;
  };
}

let project: ReturnType<typeof createProject> | undefined;

/** The project's folder, set up to check arguments in one way: `compiled` as in the recipes, `zod` or `ajv`. With `kernel`, the worker and the page run on `createLoop` and `chat`. */
export async function projectWith(way) {
  project ??= createProject();
  return (await project)(way);
}

export const REQUEST = 'Order A-17 arrived broken.';
export const ANSWER = 'Your refund is on its way. 退款已办理。';
export const NAMES_BOTH_WAYS = /code generation is forbidden.*`validator`.*`deeploop compile`/;

/** A plan, a sub-agent, and an invalid call to both a built-in tool and the project's own. */
export async function jobServer(t, refunds = 1) {
  const amounts = Array.from({ length: refunds }, (_, i) => i + 1);
  const server = await mockServer({
    replies: {
      [REQUEST]: [
        call('write_todos', { todos: [{ content: 'Refund', status: 'soon' }] }),
        plan('> Refund'),
        calls(delegate('clerk', 'Make good on A-17.')),
        plan('x Refund'),
        { text: ANSWER, bytewise: true },
      ],
      'Make good': [
        call('refund', { order: 'A-17', amount: -5 }),
        ...amounts.map((amount) => call('refund', { order: 'A-17', amount })),
        { text: 'Refunded in full.' },
      ],
    },
  });
  t.teardown(() => server.close());

  const resultsOf = (prompt) =>
    server.requests
      .findLast(({ messages }) => messages.find(({ role }) => role === 'user').content.startsWith(prompt))
      .messages.flatMap(({ role, content }) => (role === 'tool' ? content : []));

  function checkJob() {
    server.verify();
    const [invalidPlan, receipt, childAnswer] = resultsOf(REQUEST);
    t.match(invalidPlan, /Invalid arguments: todos\.0\.status/, 'the invalid plan is refused');
    t.match(receipt, /^Updated todo list to .*in_progress/, 'the valid plan is kept');
    t.equal(childAnswer, 'Refunded in full.', "the parent gets the child's answer");
    const [invalidCall, ...validCalls] = resultsOf('Make good');
    t.match(invalidCall, /Invalid arguments: amount/, 'the invalid call is refused');
    t.same(
      validCalls,
      amounts.map((amount) => `Refunded ${amount} on order A-17.`),
      'the valid calls run',
    );
  }
  return { ...server, checkJob };
}
