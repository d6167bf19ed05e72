import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ANSWER, binary, execute, jobServer, NAMES_BOTH_WAYS, needs, projectWith, REQUEST } from './support.ts';

const QUIET = { DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', NO_COLOR: '1' };

async function runRecipe(t, program, flags, way, refunds = 1) {
  const server = await jobServer(t, refunds);
  const env = { ...QUIET, OPENAI_BASE_URL: server.url, OPENAI_MODEL: 'scripted' };
  const args = [...flags.map((flag) => flag.replace('HOST', new URL(server.url).host)), 'main.js'];
  return { server, ...(await execute(program, args, await projectWith(way), env)) };
}

const doesTheJob =
  (program, flags, way, refunds = 1) =>
  async (t) => {
    const { server, ...outcome } = await runRecipe(t, program, flags, way, refunds);
    t.strictSame(outcome, { failed: false, stdout: `${ANSWER}\n`, stderr: '' });
    server.checkJob();
  };

t.test('Node', async (t) => {
  const node = process.execPath;
  const noEval = ['--disallow-code-generation-from-strings'];
  await t.test('with ajv', doesTheJob(node, [], 'ajv'));
  await t.test('50 steps in a heap of 12 MB', doesTheJob(node, ['--max-old-space-size=12'], 'ajv', 50));
  await t.test('without code generation: compiled validators', doesTheJob(node, noEval, 'compiled'));
  await t.test('without code generation: zod, and no set-up', doesTheJob(node, noEval, 'zod'));
  await t.test('without code generation: a bare JSON Schema fails before any tool runs', async (t) => {
    const { server, failed, stderr } = await runRecipe(t, node, noEval, 'ajv');
    t.ok(failed);
    t.match(stderr, NAMES_BOTH_WAYS);
    t.equal(server.requests.length, 1);
  });
});

for (const [name, flags] of [
  ['bun', ['--no-install']],
  ['deno', ['run', '--allow-net=HOST', '--allow-env=OPENAI_*']],
]) {
  t.test(name, needs(binary(name)), async (t) => {
    for (const way of ['ajv', 'compiled', 'zod']) await t.test(way, doesTheJob(binary(name), flags, way));
  });
}

t.test('deno, with the model given in code and only the network allowed', needs(binary('deno')), async (t) => {
  const [server, folder] = [await jobServer(t), await projectWith('ajv')];
  writeFileSync(
    join(folder, 'explicit.js'),
    `import { openai } from 'deeploop';
    import { supportAgent } from './agent.js';
    const model = openai({ model: 'scripted', baseURL: '${server.url}', apiKey: 'none' });
    console.log((await supportAgent(model).run('${REQUEST}')).answer);`,
  );
  const args = ['run', `--allow-net=${new URL(server.url).host}`, 'explicit.js'];
  t.strictSame(await execute(binary('deno'), args, folder, QUIET), {
    failed: false,
    stdout: `${ANSWER}\n`,
    stderr: '',
  });
  server.checkJob();
});
