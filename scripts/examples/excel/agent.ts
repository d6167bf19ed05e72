// A main agent that can only read, and the sub-agents that it hands the work to.

import { readdirSync } from 'node:fs';
import { createAgent, defineTool, type Model, type SubagentOptions } from 'deeploop';
import { workspace } from 'deeploop/node';
import { approval } from 'deeploop/plugins';
import { pythonRunner } from '../python.ts';

export interface ExcelOptions {
  model: Model;
  folder: string;
  /** A SearXNG-style search URL. Without one there is no WebSearch. */
  searchURL?: string;
  /** Runs the model's Python without asking. */
  trusted?: boolean;
}

const CODE_INSTRUCTIONS = `Do the job with python_runner. Print a table's first rows before you rely on its columns.
Write results to new files, and report their names, what they hold and which rows you left out.
The module "tables" has read_table(path, sheet=0, encoding="utf-8-sig"), dates(column, format=None),
numbers(column, decimal=None) and write_workbook(path, {sheet: frame}, {sheet: png}).`;

export function excelAgent({ model, folder, searchURL, trusted }: ExcelOptions) {
  const subagents: SubagentOptions[] = [
    {
      name: 'CodeAgent',
      description: 'Reads, cleans, sums, charts and writes spreadsheets with Python. Name the files for it.',
      instructions: `${CODE_INSTRUCTIONS}\nThe folder holds: ${JSON.stringify(readdirSync(folder).slice(0, 40))}`,
      tools: [pythonRunner({ cwd: folder })],
      plugins: trusted ? [] : [approval({ tools: ['python_runner'] })],
      todos: false,
    },
  ];
  if (searchURL) {
    subagents.push({
      name: 'WebSearch',
      description: 'Looks up facts that are not in the files.',
      instructions: 'Search the web, and report what you found with its URLs.',
      tools: [webSearch(new URL(searchURL))],
      todos: false,
    });
  }
  return createAgent({
    model,
    instructions: 'You work on spreadsheets. Look at the files, then hand the work to sub-agents with task.',
    plugins: [workspace({ root: folder, readOnly: true })],
    subagents,
    generalPurpose: false,
  });
}

const webSearch = (endpoint: URL) =>
  defineTool({
    name: 'web_search',
    description: 'Search the web.',
    parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
    timeout: 30_000,
    async run({ query }: { query: string }, { signal }) {
      const url = new URL(endpoint);
      url.searchParams.set('q', query);
      url.searchParams.set('format', 'json');
      const response = await fetch(url, { signal });
      const results: Record<string, string>[] = (await response.json().catch(() => undefined))?.results;
      if (!Array.isArray(results)) {
        throw new Error(`The search server answered ${response.status} with no results list. Is its JSON format on?`);
      }
      return results.slice(0, 5).map(({ title, url, content }) => ({ title, url, content }));
    },
  });
