// A stand-in for llama-server, since these are about starting and stopping it.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import t from 'tap';
import { startLocalModel } from '../../scripts/local-model.ts';
import { folderFor } from './run.ts';

const STAND_IN = `#!${process.execPath}
const args = process.argv.slice(2);
if (args.includes('some/missing')) throw 'no GGUF in that repository';
let asked = 0;
require('node:http').createServer((request, response) => {
  const loaded = { default_generation_settings: { n_ctx: 4096 }, args, env: process.env };
  response.writeHead(asked++ ? 200 : 503).end(JSON.stringify(asked > 1 ? loaded : { error: 'Loading' }));
}).listen(args[args.indexOf('--port') + 1], '127.0.0.1');`;

const bin = folderFor(t);
writeFileSync(`${bin}/llama-server`, STAND_IN, { mode: 0o755 });
t.beforeEach(() => void Object.assign(process.env, { PATH: bin, LOCAL_MODEL: 'some/model:Q8_0' }));

t.test('serves a repository or a file on loopback, without our keys, until it is stopped', async (t) => {
  Object.assign(process.env, { OPENAI_API_KEY: 'hush', HF_TOKEN: 'gated', LLAMA_ARG_CTX_SIZE: '8192' });
  writeFileSync(`${bin}/my model.gguf`, '');
  for (const [source, flag, name] of [
    ['some/model:Q8_0', '--hf-repo', 'some/model:Q8_0'],
    [`${bin}/my model.gguf`, '--model', 'my model'],
  ]) {
    process.env.LOCAL_MODEL = source;
    const { baseURL, model, contextWindow, stop } = await startLocalModel();
    t.same([model, contextWindow], [name, 4096]);
    const { args, env } = await (await fetch(baseURL)).json();
    t.match(args.join(' '), `${flag} ${source} --alias ${name} --host 127.0.0.1`);
    t.same([env.OPENAI_API_KEY, env.HF_TOKEN, env.LLAMA_ARG_CTX_SIZE], [undefined, 'gated', '8192']);
    await stop();
    await stop();
    await t.rejects(fetch(baseURL));
  }
});

t.test('the server ends with its owner, even one that is killed', async (t) => {
  const code = `const { startLocalModel } = await import('./scripts/local-model.ts');
    console.log((await startLocalModel()).baseURL); process.stdin.resume();`;
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', code], {
    env: { ...process.env, NODE_OPTIONS: '' },
  });
  const { port } = new URL(`${await once(owner.stdout, 'data')}`);
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  await once(socket.resume(), 'connect');
  owner.kill('SIGKILL');
  await new Promise((resolve) => socket.on('close', resolve));
  await t.rejects(fetch(`http://127.0.0.1:${port}`));
});

t.test('names what is missing', async (t) => {
  process.env.LOCAL_MODEL = 'some/missing';
  await t.rejects(startLocalModel(), /could not load some\/missing.*no GGUF in that repository/s);
  process.env.LOCAL_MODEL = 'models/typo.gguf';
  await t.rejects(startLocalModel(), /neither a file .*typo\.gguf/);
  Object.assign(process.env, { LOCAL_MODEL: 'some/model', PATH: folderFor(t) });
  await t.rejects(startLocalModel(), /conda install -c conda-forge llama\.cpp/);
});
