import { lstatSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Plugin, Tool } from '../core/index.ts';
import { plainValidator as validator } from '../plugins/plain-validator.ts';
import { slice } from '../plugins/text.ts';
import { warnOnce } from '../plugins/warnings.ts';
import { frontMatter } from './front-matter.ts';
import { existingFolder, Root } from './root.ts';
import * as schemas from './schemas.ts';
import { readWhole, withLf, withoutBom } from './text.ts';

interface Skill {
  description: string;
  root: Root;
  file: string;
}

const SHARED = join('.agents', 'skills');
const MAX_DESCRIPTION = 1024;
const INDEX = 'When a task fits one of these skills, call read_skill first and follow what it says.';

/**
 * Agent Skills from `dir` and `dir/.agents/skills`, and `dir/AGENTS.md` as instructions. The index is read once, so
 * that the system prompt never changes. Each file that cannot be used is a `warning` event at the start of a run.
 */
export function skills(dir: string, ...more: string[]): Plugin {
  const tops = [dir, ...more].map((path) => existingFolder('skills: dir', path));
  const found = new Map<string, Skill>();
  const warnings: string[] = [];
  const instructions: string[] = [];

  function namesIn(folder: string): string[] {
    try {
      return readdirSync(folder).sort();
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      // A plain file is no skill, but a broken link or a locked folder may be one.
      const isAbsent = code === 'ENOTDIR' || (code === 'ENOENT' && !lstatSync(folder, { throwIfNoEntry: false }));
      if (!isAbsent) warnings.push(`Skipped ${folder}: ${message}`);
      return [];
    }
  }

  /** Calls `use` if the folder has this file, in any case of its name. */
  function load(folder: string, wanted: string, use: (text: string, root: Root, file: string) => void): void {
    const file = namesIn(folder).find((name) => name.toLowerCase() === wanted);
    if (!file) return;
    try {
      const root = new Root(folder);
      use(read(root, file), root, file);
    } catch (error) {
      warnings.push(`Skipped ${join(folder, file)}: ${(error as Error).message}`);
    }
  }

  for (const top of tops) load(top, 'agents.md', (text) => instructions.push(text.trim()));
  const nested = tops.flatMap((top) =>
    [top, join(top, SHARED)].flatMap((at) => namesIn(at).map((name) => join(at, name))),
  );
  for (const folder of [...tops, ...nested]) {
    load(folder, 'skill.md', (text, root, file) => {
      const { fields } = frontMatter(text);
      const [name, description] = [fields.get('name') || basename(folder), fields.get('description')];
      if (!description) throw new Error('Its front matter has no description.');
      const twin = found.get(name)?.root.real ?? root.real;
      if (twin !== root.real) throw new Error(`The skill in ${twin} is also named "${name}".`);
      found.set(name, { description: slice(description, 0, MAX_DESCRIPTION), root, file });
    });
  }
  if (found.size)
    instructions.push([INDEX, ...[...found].map(([name, skill]) => `- ${name}: ${skill.description}`)].join('\n'));

  const readSkill: Tool<{ name: string; file_path?: string }> = {
    name: 'read_skill',
    description: "Read a skill's instructions, or with file_path another file in its folder.",
    parameters: schemas.readSkill,
    validator,
    replayable: true,
    pinned: ({ file_path }) => !file_path,
    run({ name, file_path }) {
      const skill = found.get(name);
      if (!skill) throw new Error(`There is no skill "${name}". The skills are: ${[...found.keys()].join(', ')}.`);
      const { root, file } = skill;
      return file_path ? read(root, file_path) : `${frontMatter(read(root, file)).body}\n\n[Its folder: ${root.real}]`;
    },
  };

  return {
    name: 'skills',
    instructions: instructions.filter(Boolean).join('\n\n'),
    tools: found.size ? [readSkill] : [],
    wrapAgent: warnOnce(warnings),
  };
}

const read = (root: Root, path: string): string => withLf(withoutBom(readWhole(root.find(path))));
