// `npm start`: an agent mends a copy of ./project. The exit status is that of its tests, run once more at the end.

import { cp, readFile, rm } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { type Model, openai } from 'deeploop';
import { printable, terminalView } from 'deeploop/progress';
import { recordServer, replayServer } from 'deeploop/testing';
import { type ExampleModel, exampleModel } from '../model.ts';
import { temporaryFolder } from '../run.ts';
import { mender, TASK } from './agent.ts';
import { failingTests } from './tests.ts';

const PROJECT = new URL('project/', import.meta.url);
const RECORDING = new URL('recording.json', import.meta.url);

async function demo(model: Model): Promise<boolean> {
  const root = await temporaryFolder('demo');
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort());
  try {
    await cp(PROJECT, root, { recursive: true });
    const view = terminalView(process.stdout);
    const said = await mender(model, root)
      .run(TASK, { onEvent: view.onEvent, signal: interrupt.signal })
      .then(
        ({ answer = '' }) => answer,
        (error: Error) => (interrupt.signal.aborted ? 'Interrupted.' : `The run failed. ${error.message}`),
      );
    view.close();
    const failures = await failingTests(root);
    console.log(printable(`\n${said}\n\nChecked once more: ${failures ?? 'the tests pass.'}`));
    return !failures;
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}

/** A reply is served only if the conversation so far, tool results included, is the one that was recorded. */
async function replay(): Promise<ExampleModel> {
  const { model } = JSON.parse(await readFile(RECORDING, 'utf8')).exchanges[0].request;
  // The system prompt is left out of that, so that it can be reworded without a new recording.
  const { url, close } = await replayServer({ file: RECORDING, ignore: [/^system: .*/s] });
  return {
    endpoint: { model, baseURL: url, guided: true, stream: false },
    label: `Replay of a recorded run of ${model}. The tools really run. For a live model, pass --local.`,
    close,
  };
}

/** Whole replies make a file that is short enough to read. */
async function recorded({ endpoint, label, close }: ExampleModel, file: string): Promise<ExampleModel> {
  const recorder = await recordServer({ upstream: `${endpoint.baseURL}`, file });
  return {
    endpoint: { ...endpoint, baseURL: recorder.url, stream: false },
    label,
    close: () => recorder.close().finally(close),
  };
}

let chosen: ExampleModel | undefined;
try {
  const { local, record } = parseArgs({ options: { local: { type: 'boolean' }, record: { type: 'string' } } }).values;
  if (record && !local) throw new Error('--record needs --local.');
  chosen = await exampleModel(replay);
  if (record) chosen = await recorded(chosen, record);
  const model = openai(chosen.endpoint);
  console.log(`${chosen.label}\n\nTask: ${TASK}\n`);
  process.exitCode = (await demo(model)) ? 0 : 1;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
} finally {
  await chosen?.close();
}
