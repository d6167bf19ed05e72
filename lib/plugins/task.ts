// The task router: a tool that runs a sub-agent on a fresh history, and gives back only its answer.

import { type ChildOptions, Halt, type Plugin } from '../core/index.ts';
import { plainValidator } from './plain-validator.ts';
import { clip } from './text.ts';
import type { Wording } from './wording.ts';

export interface Route extends ChildOptions {
  /** Tells the parent's model what to hand to it. */
  description: string;
}

export interface TaskOptions extends Wording<typeof taskPrompts> {
  subagents?: readonly Route[];
  /** `false` removes the default sub-agent, which has its parent's instructions, model and tools. */
  generalPurpose?: boolean;
  /** Of the `task` tool. */
  description?: string;
}

export const taskPrompts = {
  task: (subagents: string) => `Hand a self-contained job to a sub-agent, and get back only its final answer.
It cannot see this conversation: put all it needs in description, and say what to report.
Delegate long or independent parts; do quick things yourself. Calls in one turn run in parallel.
subagent_type is one of:
${subagents}`,
  generalPurpose: 'Has your instructions and tools. For any job of several steps.',
  unknownSubagent: (name: string, known: string[]) =>
    `There is no sub-agent "${name}". Use one of: ${known.join(', ')}.`,
  subagentFailed: (name: string, code: string, message: string) => `Sub-agent "${name}" failed (${code}): ${message}`,
  partialWork: (text: string) => `Its last words, which are partial and not an answer: ${text}`,
};

export const GENERAL = 'general-purpose';

const parameters = (subagent_type: object, description: object) => ({
  type: 'object',
  properties: { subagent_type, description },
  required: ['subagent_type', 'description'],
});
const TEXT = { type: 'string' };

export function task({ subagents = [], generalPurpose = true, description, prompts: given }: TaskOptions = {}): Plugin {
  const prompts = { ...taskPrompts, ...given };
  const hasGeneral = generalPurpose && !subagents.some((route) => route?.name === GENERAL);
  const routes = hasGeneral ? [{ name: GENERAL, description: prompts.generalPurpose }, ...subagents] : subagents;
  const names = routes.map((route) => route?.name);
  for (const [index, name] of names.entries()) {
    if (names.indexOf(name) !== index) throw new TypeError(`Two sub-agents are named "${name}". Rename or remove one.`);
    if (!routes[index]?.description)
      throw new TypeError(`Sub-agent ${name ?? index} needs a description. List its options, not a created agent.`);
  }
  return {
    name: 'task',
    inherit: false,
    subagents,
    tools: [
      {
        name: 'task',
        description:
          description ?? prompts.task(routes.map((route) => `- ${route.name}: ${route.description}`).join('\n')),
        parameters: parameters({ ...TEXT, enum: names }, TEXT),
        // The tool checks the name itself, to say which there are.
        validator: () => plainValidator(parameters(TEXT, { ...TEXT, pattern: '\\S' })),
        // Run again after a crash or a pause, it finds its child's events and goes on from there.
        replayable: true,
        timeout: Infinity,
        writes: '*',
        async run(args: { subagent_type: string; description: string }, { spawn, agent: { options } }) {
          const route = routes.find(({ name }) => name === args.subagent_type);
          if (!route) throw new Error(prompts.unknownSubagent(args.subagent_type, names));
          const plugins = options.plugins?.filter(({ inherit }) => inherit !== false);
          const chosen = subagents.includes(route) ? route : { ...options, ...route, plugins };
          const child = await spawn(chosen, args.description);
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
