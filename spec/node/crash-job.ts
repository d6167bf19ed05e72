// The program that the crash specs start, kill and start again. A job says where its journal is, and when to die.

import { appendFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { createAgent, defineTool, openai } from 'deeploop';
import { fileJournal } from 'deeploop/node';
import { approval } from 'deeploop/plugins';

const die = () => process.kill(process.pid, 'SIGKILL');

const effect = (job, name) =>
  defineTool({
    name,
    replayable: job.replayable,
    async run({ to }) {
      appendFileSync(`${job.path}.effects`, `${name} ${to}\n`);
      if (job.dieIn === name) die();
      await setImmediate();
      return `${name} ${to}`.padEnd(job.resultSize ?? 0, ' and so on');
    },
  });

export async function work(job) {
  const tools = [effect(job, 'charge'), effect(job, 'send')];

  // The clock jumps past `stopAt` once this process has had its share of model calls.
  const stopAt = Date.now() + 1e9;
  let modelCalls = 0;
  const slicer = {
    async wrapModel(request, next) {
      const reply = await next(request);
      if (++modelCalls === job.slice) Date.now = () => stopAt;
      return reply;
    },
  };

  const worker = { name: 'worker', description: 'Works.', tools };
  const agent = createAgent({
    model: openai({ model: 'scripted', baseURL: job.url }),
    tools,
    subagents: [worker, { name: 'lead', description: 'Delegates.', tools, subagents: [worker] }],
    plugins: [approval({ tools: ['send'] }), slicer],
    maxSteps: 1000,
  });

  const file = fileJournal(job.path);
  let writes = 0;
  const journal = {
    read: file.read,
    async open() {
      const writer = await file.open();
      async function append(events) {
        if (++writes === job.before) die();
        await writer.append(events);
        if (writes === job.after) die();
      }
      return { ...writer, append };
    },
  };

  const { answers } = job;
  const isNew = !(await journal.read()).length;
  let result = await (isNew ? agent.run(job.prompt, { journal, stopAt }) : agent.resume({ journal, stopAt, answers }));
  while (job.decisions && result.asks) {
    const [{ id, args }] = result.asks; // One at a time, so that the others stay open across a resume.
    result = await agent.resume({ journal, answers: { [id]: job.decisions[args.to] } });
  }
  return result;
}
