// An agent mends a copy of a broken Python project. The tests decide the exit status, not the model.

import { cp } from 'node:fs/promises';
import { createAgent } from 'deeploop';
import { workspace } from 'deeploop/node';
import { printable, terminalView } from 'deeploop/progress';
import { missingPython, pytest, runTests } from '../python.ts';
import { runExample, temporaryFolder } from '../run.ts';
import { script } from './script.ts';

const project = new URL('project', import.meta.url);

await runExample(script, async (model) => {
  const missing = await missingPython('pytest');
  if (missing) throw new Error(missing);
  const cwd = await temporaryFolder('fix-tests');
  await cp(project, cwd, { recursive: true });

  const agent = createAgent({
    model,
    instructions: 'You fix Python code. Change the code and never the tests, then run them to be sure.',
    tools: [runTests({ cwd })],
    plugins: [workspace({ root: cwd })],
  });
  const { onEvent, close } = terminalView(process.stdout);
  const request = 'The tests of my_add.py fail. Plan, find the cause, fix it, and update the plan at each step.';
  const { answer = '' } = await agent.run(request, { onEvent }).finally(close);

  // The original tests, in case the model changed them.
  await cp(new URL('project/test_my_add.py', import.meta.url), `${cwd}/test_my_add.py`);
  const { ok, output } = await pytest({ cwd });
  console.log(printable(`\n${answer}\n\nChecked again: ${output.split('\n').at(-1)}\nFolder: ${cwd}`));
  return ok;
});
