// Delegation without a plan: the supervisor has no tools but `task`, and the workers do the work.

import { type AgentOptions, createAgent, type SubagentOptions } from 'deeploop';

const ROLE = {
  en: 'You supervise workers. Give each part of the request to the right one with task, then answer from their reports.',
  zh: '你负责调度。用 task 把请求的每一部分交给合适的成员，再根据他们的汇报作答。',
};

export function supervisor(
  workers: readonly SubagentOptions[],
  { model, instructions = '', language = 'en' }: Pick<AgentOptions, 'model' | 'instructions' | 'language'>,
) {
  return createAgent({
    model,
    language,
    instructions: `${instructions}\n${ROLE[language]}`.trim(),
    subagents: workers.map((worker) => ({ todos: false, ...worker })),
    generalPurpose: false,
    todos: false,
  });
}
