// A job with no tools of its own: each version of the plan is drawn as a bar, and saved as it comes.

import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAgent } from 'deeploop';
import { printable, renderTodos, todoProgress } from 'deeploop/progress';
import { runExample, temporaryFolder } from '../run.ts';
import { script } from './script.ts';

await runExample(script, async (model) => {
  const file = join(await temporaryFolder('track-progress'), 'snapshots.jsonl');
  const agent = createAgent({ model, generalPurpose: false });
  const run = agent.stream('Plan first, then explain HTTP caching: freshness, validation and cache keys.');

  let snapshots = 0;
  for await (const event of run) {
    if (event.type === 'note') console.log(`\nThe runtime follows up: ${printable(event.text)}`);
    if (event.type !== 'todos') continue;
    console.log(`\n${renderTodos(event.todos)}`);
    await appendFile(file, `${JSON.stringify({ ...todoProgress(event.todos), todos: event.todos })}\n`);
    snapshots++;
  }

  const { answer = '' } = await run.result;
  console.log(`\n${printable(answer)}\n`);
  console.log(snapshots ? `Snapshots: ${file}` : 'The model made no plan, so nothing was saved.');
  return snapshots > 0;
});
