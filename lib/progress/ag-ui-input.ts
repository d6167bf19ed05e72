// What an AG-UI client posts. It comes from the network, so each field that is used is checked.

import { type Answer, type Args, type Message, textOf } from '../core/index.ts';

export interface RunInput {
  threadId: string;
  runId: string;
  /** What the user and the root agent said. A client cannot supply instructions or tool results. */
  messages: { id: unknown; message: Message }[];
  answers: Record<string, Answer>;
  state: Args;
}

/** The payload that resolves an interrupt. */
export const RESPONSE_SCHEMA = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, editedArgs: { type: 'object' }, message: { type: 'string' } },
  required: ['approved'],
};

const isObject = (value: unknown): value is Args => typeof value === 'object' && !!value && !Array.isArray(value);
const isList = (value: unknown): value is Args[] => Array.isArray(value) && value.every(isObject);

export function readInput(body: unknown): RunInput {
  const { threadId, runId, messages = [], resume = [], state } = isObject(body) ? body : ({} as Args);
  if (typeof threadId !== 'string' || typeof runId !== 'string' || !isList(messages) || !isList(resume)) {
    throw new TypeError('An AG-UI request has a threadId, a runId, and lists of objects as messages and resume.');
  }
  return {
    threadId,
    runId,
    messages: messages.flatMap(readMessage),
    answers: Object.fromEntries(resume.map((entry) => [entry.interruptId, readAnswer(entry)])),
    state: isObject(state) ? state : {},
  };
}

function readMessage({ id, role, content, subagentRunId }: Args): RunInput['messages'] {
  if (subagentRunId || (role !== 'user' && !(role === 'assistant' && content))) return [];
  const isText = typeof content === 'string' || (isList(content) && content.every(({ type }) => type === 'text'));
  if (!isText) throw new TypeError(`Message ${JSON.stringify(id)} must hold only text.`);
  return [{ id, message: { role, content: textOf({ role, content } as Message) } }];
}

function readAnswer({ interruptId, status, payload }: Args): Answer {
  if (status === 'cancelled') return { decision: 'reject' };
  const { approved, editedArgs, message } = status === 'resolved' && isObject(payload) ? payload : ({} as Args);
  if (approved === false) return typeof message === 'string' ? { decision: 'reject', message } : { decision: 'reject' };
  if (approved === true && editedArgs === undefined) return { decision: 'approve' };
  if (approved === true && isObject(editedArgs)) return { decision: 'edit', args: editedArgs };
  throw new TypeError(
    `Interrupt ${JSON.stringify(interruptId)} must be cancelled, or resolved with { approved, editedArgs?, message? }.`,
  );
}
