import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { bundle } from '../../scripts/embedding/bundle.ts';
import { ANSWER, binary, embedding, jobServer, NAMES_BOTH_WAYS, needs, projectWith, REQUEST } from './support.ts';

const needsWorkerd = needs(binary('workerd'));

/** Whatever a worker fetches goes to the scripted server, so it can reach nothing else. */
const configFor = (chunks, url, date) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [${chunks.map(({ name }) => `(name = "${name}", esModule = embed "${name}")`).join(', ')}],
      compatibilityDate = "${date}",
      compatibilityFlags = ["no_nodejs_compat", "no_nodejs_compat_v2"],
      bindings = [(name = "OPENAI_BASE_URL", text = "${url}"), (name = "OPENAI_MODEL", text = "scripted")],
      globalOutbound = "model",
    )),
    (name = "model", external = (address = "${new URL(url).host}", http = ())),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

async function startWorker(t, way, entry = 'worker.js') {
  const [server, folder] = [await jobServer(t), await projectWith(way)];
  const chunks = await bundle(folder, entry, { platform: 'neutral', conditions: ['workerd'], mainFields: ['main'] });
  const out = join(folder, 'out');
  mkdirSync(out, { recursive: true });
  for (const chunk of chunks) writeFileSync(join(out, chunk.name), chunk.text);
  const { default: workerd, compatibilityDate } = createRequire(`${embedding}/`)('workerd');
  writeFileSync(join(out, 'config.capnp'), configFor(chunks, server.url, compatibilityDate));

  const child = spawn(workerd, ['serve', 'config.capnp', '--control-fd=3'], {
    cwd: out,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const log = Promise.all([text(child.stdout), text(child.stderr)]).then((parts) => parts.join(''));
  const stop = () => {
    child.kill('SIGKILL');
    return log;
  };
  t.teardown(stop);
  const [listening] = await Promise.race([
    once(child.stdio[3], 'data'),
    log.then((said) => Promise.reject(new Error(said))),
  ]);
  const ask = async () =>
    (await fetch(`http://127.0.0.1:${JSON.parse(listening).port}`, { method: 'POST', body: REQUEST })).json();
  return { server, ask, stop };
}

t.test('the worker has no Node API and no code generation', needsWorkerd, async (t) => {
  writeFileSync(
    join(await projectWith('compiled'), 'bare.js'),
    `const attempt = () => { try { return new Function('return 1')(); } catch (error) { return error.name; } };
    export default { fetch: () => Response.json([typeof process, typeof Buffer, attempt()]) };`,
  );
  const { ask } = await startWorker(t, 'compiled', 'bare.js');
  t.same(await ask(), ['undefined', 'undefined', 'EvalError']);
});

for (const way of ['compiled', 'zod', 'kernel']) {
  t.test(`one agent serves requests at once and in turn: ${way}`, needsWorkerd, async (t) => {
    const { server, ask, stop } = await startWorker(t, way);
    const answers = [...(await Promise.all([ask(), ask(), ask()])), await ask()];
    t.same(answers, Array(4).fill({ answer: ANSWER, todos: [{ content: 'Refund', status: 'completed' }] }));
    server.checkJob();
    t.equal(await stop(), '', 'workerd has no complaint');
  });
}

t.test('a bare JSON Schema fails before any tool runs', needsWorkerd, async (t) => {
  const { server, ask, stop } = await startWorker(t, 'ajv');
  t.same(await ask(), { error: 'config' });
  t.match(await stop(), NAMES_BOTH_WAYS);
  t.equal(server.requests.length, 1);
});
