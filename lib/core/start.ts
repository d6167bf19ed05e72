// The only difference between starting and resuming: which events are staged before the loop is entered.

import { Failure } from './errors.ts';
import type { Answer } from './events.ts';
import { historyOf, standIn } from './history.ts';
import { type Input, messagesOf } from './input.ts';
import { copyJson, isObject } from './json.ts';
import type { Message } from './messages.ts';
import type { Thread } from './thread.ts';

export type Start = (root: Thread) => void;

/** A new turn, which gives up on any calls that the last one left open. */
export const withInput =
  (input: Input): Start =>
  (root) => {
    const { prompts } = root.agent;
    const messages = messagesOf(input, prompts);
    for (const call of [...root.state.calls.values()].filter(({ result }) => result === undefined)) {
      const { name } = call.toolCall.function;
      root.stage({ type: 'tool.finished', callId: call.callId, name, content: standIn(call, prompts), isError: true });
    }
    // A caller may pass the whole history again. If it only extends the journal's, the rest is all there is to store.
    const known = typeof input === 'string' ? [] : historyOf(root.state, prompts);
    const repeats = known.length > 0 && startsWith(messages, known);
    const replaces = !repeats && messages.some(({ role }) => role === 'assistant');
    if (root.state.inbox.length && !replaces) root.stage({ type: 'delivered' });
    root.stage({ type: 'input', messages: messages.slice(repeats ? known.length : 0), ...(replaces && { replaces }) });
  };

const startsWith = (messages: readonly Message[], start: readonly Message[]): boolean =>
  start.every((message, i) => JSON.stringify(message) === JSON.stringify(messages[i]));

/** All the answers are checked before any is kept. Repeating one is harmless, so a caller can retry after a crash. */
export const withAnswers =
  (answers: Record<string, Answer>): Start =>
  ({ state, run }) => {
    if (!state.inputs)
      throw new Failure('journal', 'The journal is empty, so there is nothing to resume. Check its path or id.');
    const { asks } = run.tree;
    const fresh = Object.entries(copyJson(answers)).flatMap(([id, answer]) => {
      const ask = asks.get(id);
      const refuse = (why: string) => new Failure('config', `The answer to "${id}" was not taken: ${why}.`);
      if (!ask)
        throw refuse(
          `no ask of the user's latest turn has this id. The ids are: ${[...asks.keys()].join(', ') || 'none'}`,
        );
      if (!isAnswer(answer))
        throw refuse("its decision must be 'approve', 'reject', or 'edit' (the only one with args)");
      if (!ask.answer) return [{ asked: ask.asked, answer }];
      if (JSON.stringify(ask.answer) !== JSON.stringify(answer)) throw refuse('it already has a different one');
      return [];
    });
    for (const { asked, answer } of fresh)
      run.stage({ type: 'answered', id: asked.id, callId: asked.callId, answer }, asked);
  };

const isAnswer = (answer: Answer): boolean =>
  answer?.decision === 'edit'
    ? isObject(answer.args)
    : ['approve', 'reject'].includes(answer?.decision) && !('args' in answer && answer.args);
