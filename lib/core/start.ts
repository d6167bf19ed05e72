// The only difference between starting and resuming: which events are staged before the loop is entered.

import { refusedAnswer } from './asks.ts';
import { Failure } from './errors.ts';
import type { Answer } from './events.ts';
import { historyOf, standIn } from './history.ts';
import { type Input, messagesOf } from './input.ts';
import { copyJson, isObject, same } from './json.ts';
import { isSystem, type Message } from './messages.ts';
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
    const known = historyOf(root.state, prompts).filter((message) => !isSystem(message));
    const system = messages.filter(isSystem);
    const spoken = messages.filter((message) => !isSystem(message));
    // Only what is new is stored. A caller may send the whole history again, or retry a request that got no answer.
    const whole = known.length > 0 && standsAt(spoken, known, 0);
    const replaces = !whole && spoken.some(({ role }) => role === 'assistant');
    const retries = !replaces && standsAt(known, spoken, known.length - spoken.length);
    const repeated = whole ? known.length : retries ? spoken.length : 0;
    // The system messages inside a repeated history are the last turn's, if others follow it.
    const rest = messages.slice(repeated && messages.indexOf(spoken[repeated - 1] as Message) + 1);
    const added = rest.some(isSystem) || !repeated || same(system, root.state.system) ? rest : [...system, ...rest];
    if (root.state.inbox.length && !replaces) root.stage({ type: 'delivered' });
    root.stage({ type: 'input', messages: added, ...(replaces && { replaces }) });
  };

const standsAt = (messages: readonly Message[], part: readonly Message[], start: number): boolean =>
  part.every((message, index) => same(message, messages[start + index]));

/** All the answers are checked before any is kept. Repeating one is harmless, so a caller can retry after a crash. */
export const withAnswers =
  (answers: Record<string, Answer>): Start =>
  ({ state, run }) => {
    if (!state.inputs)
      throw new Failure('journal', 'The journal is empty, so there is nothing to resume. Check its path or id.');
    const { asks } = run.tree;
    const fresh = Object.entries(copyJson(answers)).flatMap(([id, answer]) => {
      const ask = asks.get(id);
      const refuse = (why: string) => refusedAnswer(id, why);
      if (!ask)
        throw refuse(
          `no ask of the user's latest turn has this id. The ids are: ${[...asks.keys()].join(', ') || 'none'}`,
        );
      if (!isAnswer(answer))
        throw refuse("its decision must be 'approve', 'reject', or 'edit' (the only one with args)");
      if (!ask.answer) return [{ asked: ask.asked, answer }];
      if (!same(ask.answer, answer)) throw refuse('it already has a different one');
      return [];
    });
    for (const { asked, answer } of fresh)
      run.stage({ type: 'answered', id: asked.id, callId: asked.callId, answer }, asked);
  };

const isAnswer = (answer: Answer): boolean =>
  answer?.decision === 'edit'
    ? isObject(answer.args)
    : ['approve', 'reject'].includes(answer?.decision) && !('args' in answer && answer.args);
