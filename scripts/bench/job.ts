// The work that the scripted model asks for. A job travels in the prompt, so the server keeps no state.

export interface Job {
  /** Turns of tool calls before the answer. */
  steps: number;
  /** Calls in each of those turns. */
  calls?: number;
  /** Characters in each call's `text` argument, in its result, and in the answer. */
  argument?: number;
  result?: number;
  answer?: number;
  /** Characters in each streamed delta, and milliseconds between deltas. */
  delta?: number;
  interval?: number;
  /** Plan, then hand the steps to each of this many sub-agents at once. */
  children?: number;
}

export const INSTRUCTIONS = 'Do the job with the work tool.';

export const TOOL = { name: 'work', description: 'Do one step of the job.' };
export const PARAMETERS = {
  type: 'object',
  properties: { step: { type: 'integer' }, text: { type: 'string' } },
  required: ['step', 'text'],
  additionalProperties: false,
};

export interface Args {
  step: number;
  text: string;
}

export const promptFor = (job: Job, id: number): string => JSON.stringify({ id, ...job });

/** It has a quote and a line break, so that encoding it as JSON is real work. */
const FILLER = 'The quick brown fox said "hello" to the lazy dog, and ran on over the hill.\n';
const padded = (start: string, length = 0) => start.padEnd(length, FILLER);

export const argsOf = (job: Job, step: number): Args => ({ step, text: padded(`item ${step} `, job.argument) });
export const resultOf = (job: Job, { step, text }: Args): string => `${padded(`${step}:${text.length} `, job.result)}.`;
export const answerOf = (job: Job): string => `${padded('All done ', (job.answer ?? 1) - 1)}.`;

export const toolCallsIn = ({ steps, calls = 1, children = 1 }: Job): number => steps * calls * children;
export const requestsIn = ({ steps, children }: Job): number => (children ? 4 + children * (steps + 1) : steps + 1);
