// A folder with one file for each finished trial, so that an evaluation can stop at any moment and go on later.

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Trial } from './trial.ts';

export interface Key {
  job: string;
  contender: string;
  trial: number;
}

export type Saved = Key & Trial;

const FORMAT = 1;

/** With `settings`, refuses a folder that was filled under others. Without them it only reads. */
export function openStore(folder: string, settings?: object) {
  const read = (name: string) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const nameOf = ({ job, contender, trial }: Key) => `${job}.${contender}.${trial}.json`;
  function write(name: string, value: object): void {
    writeFileSync(join(folder, `${name}.part`), JSON.stringify(value, null, 1));
    renameSync(join(folder, `${name}.part`), join(folder, name));
  }

  if (!existsSync(join(folder, 'settings.json'))) {
    if (!settings) throw new Error(`${folder} holds no evaluation.`);
    mkdirSync(folder, { recursive: true });
    write('settings.json', { format: FORMAT, ...settings });
  }
  const { format, ...stored } = read('settings.json');
  if (format !== FORMAT) throw new Error(`${folder} has format ${format}, and this version reads ${FORMAT}.`);
  if (settings && !isDeepStrictEqual(stored, settings)) {
    throw new Error(
      `${folder} holds trials with other settings: ${JSON.stringify(stored)}. Use those, or another --out.`,
    );
  }
  return {
    settings: stored,
    has: (key: Key) => existsSync(join(folder, nameOf(key))),
    add: (saved: Saved) => write(nameOf(saved), saved),
    all: (): Saved[] =>
      readdirSync(folder)
        .filter((name) => /\.\d+\.json$/.test(name))
        .map(read),
  };
}
