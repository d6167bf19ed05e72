// A conversation of many turns, or a cold resume after many reads. The model is a function, so no history is sent.

import { equal } from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent, type Model, memoryJournal } from 'deeploop';
import { fileJournal, workspace } from 'deeploop/node';
import { stopwatch } from '../meter.ts';
import type { Probe } from '../worker.ts';

export interface Turns {
  kind: 'memory' | 'file' | 'reads';
  count: number;
  folder: string;
}

const answering: Model = async ({ messages }) => ({
  message: { role: 'assistant', content: `Message ${messages.length}.` },
  usage: { inputTokens: 10, outputTokens: 1, cachedTokens: 0 },
});

async function converse({ kind, count, folder }: Turns) {
  const agent = createAgent({ model: answering });
  const memory = memoryJournal();
  const journal = () => (kind === 'memory' ? memory : fileJournal(join(folder, `${count}.jsonl`)));
  const elapsed = stopwatch();
  for (let turn = 0; turn < count; turn++)
    equal((await agent.run(`Question ${turn}.`, { journal: journal() })).answer, `Message ${turn * 2 + 1}.`);
  return elapsed();
}

async function resume({ count, folder }: Turns) {
  const tool_calls = Array.from({ length: count }, (_, n) => {
    writeFileSync(join(folder, `${n}.txt`), 'A line.');
    return {
      id: `c${n}`,
      type: 'function',
      function: { name: 'read_file', arguments: `{"file_path":"${n}.txt"}` },
    } as const;
  });
  const model: Model = async (request, io) => {
    const calls = tool_calls.splice(0, 10);
    return calls.length ? { message: { role: 'assistant', tool_calls: calls } } : answering(request, io);
  };
  const create = () => createAgent({ model, plugins: [workspace({ root: folder })], maxSteps: count + 1 });
  const { journal, answer } = await create().run('Read them all.');
  const elapsed = stopwatch();
  equal((await create().resume({ journal })).answer, answer);
  return elapsed();
}

const probe: Probe<Turns> = async (turns) => {
  const measure = turns.kind === 'reads' ? resume : converse;
  // Without a warm-up, the compiler's fixed cost would hide any growth.
  await measure({ ...turns, count: 301 });
  return measure(turns);
};

export default probe;
