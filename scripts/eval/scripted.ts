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

/** The same in guided form. It says that all went well whenever it is asked, so that only the judge can fail a run. */
export function guided(job: Job, { calls = [], answer }: Script): Replier {
  const reply = (name: string, args: object = {}) => ({ text: JSON.stringify({ name, arguments: args }) });
  const say = (answer: unknown) => reply('final_answer', { answer });
  const steps = (status: string) => ({ todos: ['Start', 'Finish'].map((content) => ({ content, status })) });
  return (request, { prompt, turns }) => {
    const format = JSON.stringify(request.response_format);
    const offers = (name: string) => format.includes(`{"const":"${name}"}`);
    const question = turns.at(-1)?.text ?? '';
    if (format.includes('"solution"')) return say({ cause: 'None.', solution: 'Go on.' });
    if (format.includes('["yes","no"]')) {
      const isTriage = turns.some(({ text }) => text.includes('{"answer": "no"}'));
      const hasResults = turns.some(({ text }) => /^Result of (?!write_todos)/.test(text));
      return say(
        (isTriage ? job.shouldPlan && question.includes(JSON.stringify(job.prompt)) : hasResults) ? 'yes' : 'no',
      );
    }
    if (!offers('final_answer') && offers('write_todos') && !offers('give_up')) {
      return reply('write_todos', steps(format.includes('"completed"') ? 'completed' : 'pending'));
    }

    const assigned = /^Part (\d+)/.exec(prompt)?.[1];
    const results = turns.flatMap(
      ({ text }) => /^Result of (?!write_todos)\w+:\n(.*?)(\n\n(The request was|请求是)|$)/s.exec(text)?.[1] ?? [],
    );
    const next = assigned ? !results.length && calls[Number(assigned)] : calls[results.length];
    if (!next)
      return offers('final_answer') ? say(answer ?? results.at(-1)) : reply('give_up', { reason: 'It failed.' });
    if (assigned || !job.subagents) return reply(next.name, next.args);
    const owner = job.subagents.find(({ tools }) => tools.includes(next.name));
    return reply('task', { subagent_type: owner?.name, description: `Part ${results.length}` });
  };
}
