// The agent that the command line runs: the built-in one, or the user's.

import { pathToFileURL } from 'node:url';
import { type Agent, createAgent, openai } from '../index.node.ts';
import { shell, skills, workspace } from '../node/index.ts';
import type { Flags } from './main.ts';

const INSTRUCTIONS = {
  en: "You work in the user's current folder. Look before you change anything, and check your work. Use the file tools where they will do, since each shell command interrupts the user. Answer briefly, in the user's language.",
  zh: '你在用户的当前目录中工作。改动之前先查看，完成之后要检查。能用文件工具就不用 shell，因为每条命令都会打断用户。用用户的语言简要作答。',
};

const BUILT_IN_ONLY = ['model', 'context-window', 'guided', 'language', 'max-steps'] as const;

export async function agentOf(flags: Flags): Promise<Agent> {
  if (flags.agent === undefined) return builtIn(flags);
  const ignored = BUILT_IN_ONLY.find((name) => flags[name] !== undefined);
  if (ignored) throw new Error(`--${ignored} is for the built-in agent. Set it in ${flags.agent}.`);
  const agent = (await loadModule(flags.agent)).default as Agent | undefined;
  if (typeof agent?.resume === 'function') return agent;
  throw new Error(`${flags.agent} must \`export default createAgent({ … })\`.`);
}

export function loadModule(file: string): Promise<Record<string, unknown>> {
  return import(pathToFileURL(file).href).catch((error) => {
    throw new Error(`Cannot load ${file}: ${error?.message ?? error}`);
  });
}

function builtIn(flags: Flags): Agent {
  const { model = process.env.OPENAI_MODEL, language = 'en' } = flags;
  if (!model?.trim()) {
    throw new Error('Name a model with --model or OPENAI_MODEL, and set OPENAI_API_KEY or OPENAI_BASE_URL.');
  }
  if (language !== 'en' && language !== 'zh') throw new Error(`--language is en or zh, not "${language}".`);
  const cwd = process.cwd();
  return createAgent({
    model: openai({ model, contextWindow: count(flags, 'context-window'), guided: flags.guided }),
    instructions: INSTRUCTIONS[language],
    plugins: [
      workspace({ root: cwd }),
      ...(process.platform === 'win32' ? [] : [shell({ cwd, approval: !flags.yes })]),
      skills(cwd),
    ],
    maxSteps: count(flags, 'max-steps'),
    language,
  });
}

function count(flags: Flags, name: 'context-window' | 'max-steps'): number | undefined {
  const given = flags[name];
  if (given === undefined) return;
  if (!/^[1-9]\d*$/.test(given)) throw new Error(`--${name} takes a whole number above 0, not "${given}".`);
  return Number(given);
}
