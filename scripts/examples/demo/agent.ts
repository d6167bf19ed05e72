// A lead that can only run the tests, and a coder that reads and edits. Neither can finish while a test fails.

import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAgent, defineTool, Halt, type Model, type Plugin, parseJson } from 'deeploop';
import { workspace } from 'deeploop/node';
import { verify } from 'deeploop/plugins';
import { temporaryFolder } from '../run.ts';
import { failingTests } from './tests.ts';

const SOURCE = 'cart.mjs';
const MAX_TRIES = 8;

export const TASK = 'Make a plan, then do it: run the tests, have the coder fix what fails, and run the tests again.';

export function mender(model: Model, root: string) {
  const testsPass = verify(() => failingTests(root));
  const runTests = defineTool({
    name: 'run_tests',
    description: "Run the project's tests.",
    run: async (_args, { signal }) => (await failingTests(root, signal)) ?? 'All the tests pass.',
  });
  const files = workspace({ root, allow: (path, access) => (access === 'read' ? undefined : path === SOURCE) });
  const readAndEdit = { ...files, tools: files.tools?.filter(({ name }) => /^(read|edit)_file$/.test(name)) };

  return createAgent({
    model,
    instructions: 'You lead work on a small project. You can run its tests. Only the coder can read and edit its code.',
    tools: [runTests],
    plugins: [testsPass],
    generalPurpose: false,
    subagents: [
      {
        name: 'coder',
        description: 'Finds and fixes a bug. Tell it which test fails.',
        instructions: 'You fix bugs. Read the source file, then edit the line that is wrong. Never change a test.',
        todos: false,
        plugins: [readAndEdit, rehearsal(root), testsPass],
      },
    ],
    maxSteps: 30,
  });
}

/**
 * About two in five of a small model's edits are right, and after a wrong one it seldom finds its way back.
 * So each edit is first tried on a copy, and the model is asked afresh if the tests would still fail.
 */
const rehearsal = (root: string): Plugin => ({
  async wrapModel(request, next, { emit }) {
    for (let tries = 1; ; tries++) {
      const reply = await next(request);
      const call = reply instanceof Halt ? undefined : reply.message.tool_calls?.[0]?.function;
      if (call?.name !== 'edit_file' || tries === MAX_TRIES || (await passesWith(call.arguments, root))) return reply;
      emit({ type: 'retry', reason: 'On a copy, that edit did not make the tests pass.', delay: 0 });
    }
  },
});

async function passesWith(edit: string, root: string): Promise<boolean> {
  const { file_path, old_string, new_string } = (parseJson(edit) ?? {}) as Record<string, string>;
  if (!`${file_path}`.endsWith(SOURCE)) return false;
  const copy = await temporaryFolder('demo');
  await cp(root, copy, { recursive: true });
  const source = await readFile(join(copy, SOURCE), 'utf8');
  await writeFile(
    join(copy, SOURCE),
    source.replaceAll(`${old_string}`, () => `${new_string}`),
  );
  return !(await failingTests(copy).finally(() => rm(copy, { recursive: true })));
}
