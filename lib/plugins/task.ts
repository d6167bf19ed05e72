// The task router: a tool that runs a sub-agent on a fresh history, and gives back only its answer.

import { type ChildOptions, clip, Halt, type Plugin } from '../core/index.ts';
import type { Prompts } from './prompts/en.ts';
import * as schemas from './schemas.ts';
import validator from './validators.generated.ts';

export interface Route extends ChildOptions {
  description: string;
}

export function task(routes: readonly Route[], prompts: Prompts, description?: string): Plugin {
  const names = routes.map(({ name }) => name);
  const properties = { subagent_type: { type: 'string', enum: names }, description: { type: 'string' } };
  return {
    name: 'task',
    tools: [
      {
        name: 'task',
        description:
          description ?? prompts.task(routes.map((route) => `- ${route.name}: ${route.description}`).join('\n')),
        parameters: { ...schemas.task, properties },
        validator: () => validator(schemas.task),
        // Run again after a crash or a pause, it finds its child's events and goes on from there.
        replayable: true,
        timeout: Infinity,
        async run(args: { subagent_type: string; description: string }, { spawn }) {
          const route = routes.find(({ name }) => name === args.subagent_type);
          if (!route) throw new Error(prompts.unknownSubagent(args.subagent_type, names));
          const child = await spawn(route, args.description);
          if (child instanceof Halt) return child;
          if (child.status === 'done') return child.answer;
          const partial = child.lastText ? `\n${prompts.partialWork(clip(child.lastText, 2000))}` : '';
          throw new Error(prompts.subagentFailed(route.name, child.code, child.message) + partial, {
            cause: child.cause,
          });
        },
      },
    ],
  };
}
