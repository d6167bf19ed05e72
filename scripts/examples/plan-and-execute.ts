// The plan lives in code: a planner lists the steps, an executor does the first, and a replanner revises or answers.

import { type AgentOptions, createAgent } from 'deeploop';

const ROLES = {
  en: {
    planner: 'List the fewest steps that fulfil the request. Reply like {"steps":["first step","second step"]}.',
    executor: 'Do only the next step, and report what you found or did.',
    replanner:
      'If the results fulfil the request, reply like {"answer":"the full answer"}. If not, reply like {"steps":["what is left"]}.',
  },
  zh: {
    planner: '列出完成请求所需的最少步骤。回复格式：{"steps":["第一步","第二步"]}。',
    executor: '只做下一步（next），并汇报你的发现或所做的事。',
    replanner: '如果已有结果满足请求，回复 {"answer":"完整的答案"}；否则回复 {"steps":["剩下的步骤"]}。',
  },
};

const MAX_ROUNDS = 20;
const steps = { type: 'array', items: { type: 'string' }, minItems: 1 };
const plan = { type: 'object', properties: { steps }, required: ['steps'] };
const final = { type: 'object', properties: { answer: { type: 'string', minLength: 1 } }, required: ['answer'] };

type Decision = { steps?: string[]; answer?: string };

export function planAndExecute(options: Pick<AgentOptions, 'model' | 'tools' | 'instructions' | 'language'>) {
  const { model, tools = [], instructions = '', language = 'en' } = options;
  const role = (name: keyof typeof ROLES.en, more: Partial<AgentOptions<Decision>>) =>
    createAgent<Decision>({
      model,
      name,
      language,
      instructions: `${instructions}\n${ROLES[language][name]}`.trim(),
      todos: false,
      generalPurpose: false,
      ...more,
    });
  const planner = role('planner', { output: plan });
  const executor = role('executor', { tools });
  const replanner = role('replanner', { output: { anyOf: [final, plan] } });

  return async function run(request: string, signal?: AbortSignal): Promise<string> {
    const done: { step?: string; result?: string }[] = [];
    const brief = (more: object) => `${request}\n\n${JSON.stringify(more)}`;
    let { output } = await planner.run(brief({ tools: tools.map(({ name }) => name) }), { signal });
    while (done.length < MAX_ROUNDS) {
      const [next, ...left] = output?.steps ?? [];
      const { answer: result } = await executor.run(brief({ done, next }), { signal });
      done.push({ step: next, result });
      ({ output } = await replanner.run(brief({ done, left }), { signal }));
      if (output?.answer) return output.answer;
    }
    throw new Error(`There was still no answer after ${MAX_ROUNDS} steps.`);
  };
}
