// A scripted model that plays a job's script in whichever role a contender casts it. It proves the harness, and measures nothing.

import type { Replier, Reply } from 'deeploop/testing';
import { call, planAt } from '../examples/run.ts';
import type { Job, Script } from './job.ts';

const STEPS = ['Do the job'];

export const scripted =
  (job: Job, { calls = [], answer }: Script): Replier =>
  (request, { prompt, step, turns }) => {
    const offered = (request.tools ?? []).map((tool) => tool.function?.name);
    const system = turns[0]?.text ?? '';
    if (system.includes('"steps"')) {
      const result = JSON.parse(prompt.slice(job.prompt.length)).done?.[0].result;
      return { text: JSON.stringify(result ? { answer: result } : { steps: STEPS }) };
    }

    const assigned = /^Part (\d+)/.exec(prompt)?.[1];
    const delegate = (subagent_type: string, description: string) => call('task', { subagent_type, description });
    let work: Reply[] = calls.map(({ name, args }) => call(name, args));
    if (assigned) {
      work = work.slice(Number(assigned), Number(assigned) + 1);
    } else if (job.subagents && offered.includes('task')) {
      const ownerOf = (name: string) => job.subagents?.find(({ tools }) => tools.some((tool) => tool === name));
      work = calls.map(({ name }, index) => delegate(`${ownerOf(name)?.name}`, `Part ${index}`));
    } else if (JSON.stringify(request.tools ?? []).includes('"worker"')) {
      work = [delegate('worker', job.prompt)];
    }

    const plans = job.shouldPlan && !assigned && offered.includes('write_todos');
    const replies = plans ? [planAt(STEPS, 0), ...work, planAt(STEPS, 1)] : work;
    const results = turns.filter(({ role, text }) => role === 'tool' && !text.startsWith('Updated todo list'));
    return replies[step] ?? { text: answer ?? results.at(-1)?.text };
  };
