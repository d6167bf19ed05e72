// A small model that misjudges its next step can still answer one narrow question. None of these enters the history.

import { type JsonSchema, type Message, type ModelRequest, type Reply, textOf } from '../../core/index.ts';
import { clip } from '../text.ts';
import { object, text } from './choices.ts';
import type { Prompts } from './turn.ts';

export type Send = (request: ModelRequest) => Promise<Reply>;

export const followedBy = (request: ModelRequest, content: string): ModelRequest => ({
  ...request,
  messages: [...request.messages, { role: 'user', content }],
});

async function ask(send: Send, about: ModelRequest, question: string, answer: JsonSchema): Promise<string> {
  return textOf((await send({ ...followedBy(about, question), aside: true, guide: { tools: [], answer } })).message);
}

export const confirms = async (send: Send, about: ModelRequest, question: string): Promise<boolean> =>
  (await ask(send, about, question, { enum: ['yes', 'no'] })) === '"yes"';

export async function asksForPlan(send: Send, words: string, prompts: Prompts): Promise<boolean> {
  const question = (about: string) => prompts.triage(JSON.stringify(clip(about, 600)));
  const messages = prompts.triageExamples.flatMap((example, index): Message[] => [
    { role: 'user', content: question(example) },
    { role: 'assistant', content: index % 2 ? 'yes' : 'no' },
  ]);
  return !!words && confirms(send, { system: '', messages, tools: [] }, question(words));
}

/** Adds the model's own account of what is wrong. Having said it, the model often finds the step that it was missing. */
export async function diagnose(send: Send, request: ModelRequest, prompts: Prompts): Promise<ModelRequest> {
  const diagnosis = await ask(send, request, prompts.diagnose, object({ problem: text, solution: text }));
  return followedBy(request, prompts.diagnosed(diagnosis));
}
