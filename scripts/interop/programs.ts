// How to start each third-party program. `.ci/interop` installs them.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const cached = (path: string) => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'deeploop', path);

export const node = (file: string) => [process.execPath, '--import=tsx', here(file)];
export const python = (file: string) => [cached('interop-venv/bin/python'), here(file)];
export const eino = [cached('interop-eino')];

export const quietEnv = { PYTHONPATH: here('.'), LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };

export function versionOf(manifest: string, pattern: RegExp): string {
  const version = pattern.exec(readFileSync(here(manifest), 'utf8'))?.[1];
  if (!version) throw new Error(`${manifest} has nothing that matches ${pattern}.`);
  return version;
}
