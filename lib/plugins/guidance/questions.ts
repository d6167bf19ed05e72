// A small model that misjudges its next step can still answer one narrow question. None of these enters the history.

import {
  callsOf,
  isRequest,
  type JsonSchema,
  type Message,
  type ModelRequest,
  type Reply,
  textOf,
} from '../../core/index.ts';
import { clip, isFailure, slice } from '../text.ts';
import { object, text } from './choices.ts';
import { type Prompts, standing, type Turn } from './turn.ts';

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

const MAX_LINES = 40;

/**
 * Adds the model's own account of what is wrong. Having said it, the model often finds the step that it was missing.
 * It must start from a line that a tool really gave, or it invents a fault.
 */
export async function diagnose(send: Send, request: ModelRequest, turn: Turn, prompts: Prompts): Promise<ModelRequest> {
  const latest = turn.work.at(-1);
  const current = latest?.failed ? [latest] : standing(turn);
  const lines = current.flatMap(({ result }) => result.split('\n').map((line) => slice(line.trim(), 0, 120)));
  const said = [...new Set(lines.filter((line) => /[\p{L}\d]/u.test(line)))].slice(-MAX_LINES);
  const fields = { ...(said.length > 0 && { line: { enum: said } }), cause: text, solution: text };
  return followedBy(request, prompts.diagnosed(await ask(send, request, prompts.diagnose, object(fields))));
}

/** A small model copies its own failed call, fault and all. So it is shown the errors, and not the calls. */
export function startOver(request: ModelRequest, prompts: Prompts): ModelRequest {
  const { messages } = request;
  const start = messages.findLastIndex(isRequest);
  const isFailed = (at: number) =>
    at > start && messages[at]?.role === 'tool' && isFailure(textOf(messages[at] as Message));
  const isLoneCall = (at: number) => callsOf(messages[at] as Message).length === 1 && isFailed(at + 1);
  const dropped = [...messages.keys()].filter(isLoneCall);
  const errors = dropped.map((at) =>
    clip(
      textOf(messages[at + 1] as Message)
        .trim()
        .split('\n')
        .at(-1) ?? '',
      200,
    ),
  );
  const kept = messages.filter((_, at) => !dropped.includes(at) && !dropped.includes(at - 1));
  return followedBy({ ...request, messages: kept }, prompts.startOver(JSON.stringify([...new Set(errors)])));
}
