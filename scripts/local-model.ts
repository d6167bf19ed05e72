// A real model on this computer: llama.cpp's server on loopback, for as long as this process lives.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from './free-port.ts';

export interface LocalModel {
  baseURL: string;
  model: string;
  contextWindow: number;
  stop(): Promise<void>;
}

/** Trained to call tools, in English and Chinese; Apache-2.0; published by its makers; about 2.5 GB. */
const DEFAULT_MODEL = 'Qwen/Qwen3-4B-GGUF:Q4_K_M';

/** As variables, so that the user's own win, and a llama.cpp that lacks one still starts. */
const SETTINGS = {
  LLAMA_ARG_CTX_SIZE: '16384',
  LLAMA_ARG_N_PREDICT: '4096', // a small model can repeat itself without end
  LLAMA_ARG_N_PARALLEL: '1', // parallel sub-agents would otherwise share one window
  LLAMA_ARG_REASONING: 'off',
};

const NOT_FOUND = 127;

/** Runs a program until its own input closes. That happens however we end, even by SIGKILL, which no handler sees. */
const KEEPER = `
  const [program, ...args] = process.argv.slice(1);
  const server = require('node:child_process').spawn(program, args, { stdio: ['ignore', 1, 2] });
  server.on('error', () => process.exit(${NOT_FOUND})).on('exit', (code) => process.exit(code ?? 1));
  process.stdin.on('close', () => server.kill('SIGKILL')).resume();`;

/** Serves LOCAL_MODEL, a GGUF file or a Hugging Face repository, and resolves once it is loaded. */
export async function startLocalModel(): Promise<LocalModel> {
  const { model, args } = sourceOf(process.env.LOCAL_MODEL?.trim() || DEFAULT_MODEL);
  const port = await freePort();
  const command = ['llama-server', ...args, '--alias', model, '--host', '127.0.0.1', '--port', `${port}`, '--jinja'];
  // HF_TOKEN opens gated repositories. No other credential is the server's business.
  const inherited = Object.entries(process.env).filter(
    ([name]) => name === 'HF_TOKEN' || !/KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i.test(name),
  );
  const keeper = spawn(process.execPath, ['-e', KEEPER, ...command], {
    env: { ...SETTINGS, ...Object.fromEntries(inherited), NODE_OPTIONS: '' },
    stdio: ['pipe', 2, 'pipe'], // its standard output is the download's progress bar
    detached: true, // Ctrl-C must not end the keeper before the server
  });
  const [input, log] = [keeper.stdin, keeper.stderr] as [Socket, Socket];
  let lastWords = '';
  log.setEncoding('utf8').on('data', (text) => {
    lastWords = (lastWords + text).slice(-4000);
  });
  const closed = once(keeper, 'close');

  const origin = `http://127.0.0.1:${port}`;
  let contextWindow: number | undefined;
  while (!contextWindow) {
    if (keeper.exitCode !== null || keeper.signalCode) {
      await closed;
      throw new Error(keeper.exitCode === NOT_FOUND && !lastWords ? HOW_TO_INSTALL : failureOf(model, lastWords));
    }
    await sleep(100);
    contextWindow = await loadedWindow(origin);
  }

  for (const handle of [keeper, input, log]) handle.unref();
  return {
    baseURL: `${origin}/v1`,
    model,
    contextWindow,
    async stop() {
      keeper.ref();
      log.ref();
      input.destroy();
      await closed;
    },
  };
}

const HOW_TO_INSTALL = `A local model needs llama-server on the PATH. Install llama.cpp with one of:
  conda install -c conda-forge llama.cpp
  brew install llama.cpp
  winget install llama.cpp`;

/** llama.cpp sometimes exits before it has written its log. */
const failureOf = (model: string, log: string) =>
  `llama-server could not load ${model}. Set LOCAL_MODEL to a GGUF file, or to a Hugging Face repository that has one.` +
  (log && ` Its log ends:\n${log.trim().split('\n').slice(-8).join('\n')}`);

function sourceOf(name: string): { model: string; args: string[] } {
  const file = resolve(process.env.INIT_CWD ?? '', name); // npm runs scripts in the project's root
  if (existsSync(file)) return { model: basename(file, '.gguf'), args: ['--model', file] };
  if (/^\w[\w.-]*\/[\w.-]+(:\w+)?$/.test(name) && !name.endsWith('.gguf'))
    return { model: name, args: ['--hf-repo', name] };
  throw new Error(`LOCAL_MODEL is neither a file (${file}) nor a Hugging Face repository such as ${DEFAULT_MODEL}.`);
}

/** The window that the server really has, which a model can cap. Nothing while it is still loading. */
async function loadedWindow(origin: string): Promise<number | undefined> {
  const response = await fetch(`${origin}/props`).catch(() => undefined);
  const props = await response?.json().catch(() => undefined);
  return props?.default_generation_settings?.n_ctx;
}
