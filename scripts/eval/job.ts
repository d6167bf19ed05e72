import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Rows } from '../examples/excel/workbook.ts';
import type { PythonOptions } from '../examples/python.ts';
import type { ToolName } from './tools.ts';

export interface Job {
  id: string;
  language: 'en' | 'zh';
  prompt: string;
  /** Text files, and workbooks as rows. */
  files?: Record<string, string | Rows>;
  tools?: ToolName[];
  subagents?: { name: string; description: string; tools: ToolName[] }[];
  /** Left out where either choice is reasonable. */
  shouldPlan?: boolean;
  /** Throws, with the reason, unless the job was done. */
  judge(outcome: Outcome): unknown;
  /** Scripted runs that prove the judge: it must pass the first, and fail the second, which is a near miss. */
  good: Script;
  bad: Script;
}

export interface Outcome {
  answer: string;
  /** The text of every reply, by any agent. */
  replies: string[];
  folder: PythonOptions & { cwd: string };
}

export interface Script {
  calls?: { name: ToolName; args?: object }[];
  /** By default the last tool result, so that a run passes only if its tools really ran. */
  answer?: string;
}

export const read = (file_path: string) => ({ name: 'read_file', args: { file_path } }) as const;
export const write = (file_path: string, content: string) =>
  ({ name: 'write_file', args: { file_path, content } }) as const;
export const runPython = (code: string) => ({ name: 'python_runner', args: { code } }) as const;

/** A number counts with or without thousands separators, but not as part of a longer one. */
function mentions(text: string, fact: string | number): boolean {
  if (typeof fact === 'string') return text.normalize('NFKC').toLowerCase().includes(fact.toLowerCase());
  return (text.match(/\d+(,\d{3})*(\.\d+)?/g) ?? []).some((number) => Number(number.replaceAll(',', '')) === fact);
}

export function expectFacts(where: string, text: string, facts: (string | number)[]): void {
  const missing = facts.filter((fact) => !mentions(text, fact));
  if (missing.length) throw new Error(`${missing.join(', ')} not in ${where}`);
}

export const answerHas =
  (...facts: (string | number)[]) =>
  ({ answer }: Outcome) =>
    expectFacts('the answer', answer, facts);

export const fileHas =
  (name: string, ...facts: (string | number)[]) =>
  async ({ folder }: Outcome) =>
    expectFacts(name, await readFile(join(folder.cwd, name), 'utf8'), facts);
