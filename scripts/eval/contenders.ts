import { createAgent, openai, type Tool } from 'deeploop';
import { planAndExecute } from '../examples/plan-and-execute.ts';
import { supervisor } from '../examples/supervisor.ts';

/** The same for every contender. */
export interface Setup {
  prompt: string;
  instructions: string;
  language: 'en' | 'zh';
  tools: Tool[];
  subagents: { name: string; description: string; instructions: string; tools: Tool[] }[];
  connection: { model: string; baseURL: string; apiKey: string; fetch: typeof fetch };
  signal: AbortSignal;
}

/** Resolves with the final answer. */
export type Contender = (setup: Setup) => Promise<string | undefined>;

const optionsOf = ({ connection, instructions, language }: Setup, guided?: true) => ({
  model: openai({ ...connection, api: 'chat', stream: false, guided }),
  instructions,
  language,
});

const deeploop =
  (todos: boolean, guided?: true): Contender =>
  async (setup) => {
    const subagents = setup.subagents.map((subagent) => ({ ...subagent, todos }));
    const agent = createAgent({ ...optionsOf(setup, guided), tools: setup.tools, subagents, todos });
    return (await agent.run(setup.prompt, { signal: setup.signal })).answer;
  };

/** Each is loaded before its clock starts. */
export const contenders: Record<string, () => Contender | Promise<Contender>> = {
  guided: () => deeploop(true, true),
  deeploop: () => deeploop(true),
  'no-todos': () => deeploop(false),

  deepagents: () =>
    import('./deepagents.ts').then(
      (module) => module.deepagents,
      (cause) => {
        throw new Error('deepagents cannot be loaded. Run "npm ci --prefix scripts/eval".', { cause });
      },
    ),

  supervisor: () => async (setup) => {
    const { prompt, instructions, language, tools, subagents, signal } = setup;
    const names = tools.map(({ name }) => name).join(', ');
    const description = { en: `Does any task. ${names}`, zh: `可以完成任何任务。${names}` }[language].trim();
    const workers = subagents.length ? subagents : [{ name: 'worker', description, instructions, tools }];
    return (await supervisor(workers, optionsOf(setup)).run(prompt, { signal })).answer;
  },

  // It cannot delegate, so its executor gets the sub-agents' tools.
  'plan-and-execute': () => (setup) => {
    const tools = [setup, ...setup.subagents].flatMap((agent) => agent.tools);
    return planAndExecute({ ...optionsOf(setup), tools })(setup.prompt, setup.signal);
  },
};
