// What the short examples share: choosing the model, reporting a failure, and a few lines of script.

import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Model, openai } from 'deeploop';
import { printable } from 'deeploop/progress';
import type { Replies, Reply } from 'deeploop/testing';
import { type ExampleModel, exampleModel, scripted } from './model.ts';

/** Runs `job` on the model that `exampleModel` chooses. It returns whether it succeeded. */
export async function runExample(replies: Replies, job: (model: Model) => Promise<boolean>): Promise<void> {
  let chosen: ExampleModel | undefined;
  try {
    chosen = await exampleModel(scripted(replies));
    const model = openai(chosen.endpoint);
    console.log(chosen.label);
    process.exitCode = (await job(model)) ? 0 : 1;
  } catch (error) {
    console.error(printable((error as Error).message));
    process.exitCode = 1;
  } finally {
    await chosen?.close();
  }
}

export const temporaryFolder = (name: string): Promise<string> => mkdtemp(join(tmpdir(), `deeploop-${name}-`));

export const call = (name: string, args: object = {}): Reply => ({ calls: [{ name, args }] });

/** A scripted write of the plan, with the first `done` steps completed and the next in progress. */
export const planCall = (steps: readonly string[], done: number) => ({
  name: 'write_todos',
  args: {
    todos: steps.map((content, index) => ({
      content,
      status: index < done ? 'completed' : index === done ? 'in_progress' : 'pending',
    })),
  },
});

export const planAt = (steps: readonly string[], done: number): Reply => ({ calls: [planCall(steps, done)] });
