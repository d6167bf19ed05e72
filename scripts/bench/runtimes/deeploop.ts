// The built package, with its default plugins, and arguments checked against a JSON Schema.

import { createAgent, defineTool, openai } from 'deeploop';
import { INSTRUCTIONS, PARAMETERS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';

const deeploop: Runtime = async ({ url, maxSteps, work, variant }) => {
  const parameters = variant === 'zod' ? (await import('./zod.ts')).parameters : PARAMETERS;
  const create = () =>
    createAgent({
      model: openai({
        model: 'scripted',
        baseURL: url,
        api: variant === 'responses' ? 'responses' : undefined,
        fetch: variant === 'fetch' ? fetch : undefined,
      }),
      instructions: INSTRUCTIONS,
      tools: [defineTool({ ...TOOL, parameters, run: work })],
      maxSteps,
    });
  const agent = create();

  if (variant === 'run') {
    return async (prompt, onText) =>
      (await agent.run(prompt, { onEvent: (event) => event.type === 'text' && onText(event.text) })).answer;
  }

  const fileJournal = variant === 'journal' ? (await import('deeploop/node')).fileJournal : undefined;
  let journals = 0;
  return async (prompt, onText) => {
    const journal = fileJournal?.(`${journals++}.jsonl`);
    const run = (variant === 'fresh' ? create() : agent).stream(prompt, { journal });
    for await (const event of run) if (event.type === 'text') onText(event.text);
    return (await run.result).answer;
  };
};

export default deeploop;
