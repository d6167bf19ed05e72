// The only difference between starting and resuming: which events are staged before the loop is entered.

import { Failure } from './errors.ts';
import type { Answer } from './events.ts';
import { type Input, inputEvent, standIn } from './history.ts';
import { copyJson, isObject } from './json.ts';
import type { Thread } from './thread.ts';

export type Start = (root: Thread) => void;

/** A new turn, which gives up on any calls that the last one left open. */
export const withInput =
  (input: Input): Start =>
  (root) => {
    const { prompts } = root.agent;
    const event = inputEvent(input, prompts);
    for (const call of [...root.state.calls.values()].filter(({ result }) => result === undefined)) {
      const { name } = call.toolCall.function;
      root.stage({ type: 'tool.finished', callId: call.callId, name, content: standIn(call, prompts), isError: true });
    }
    root.stage(event);
  };

/** All the answers are checked before any is kept. Repeating one is harmless, so a caller can retry after a crash. */
export const withAnswers =
  (answers: Record<string, Answer>): Start =>
  ({ state, run }) => {
    if (!state.inputs) throw new Failure('journal', 'The journal is empty, so there is nothing to resume.');
    const { asks } = run.tree;
    const fresh = Object.entries(copyJson(answers)).flatMap(([callId, answer]) => {
      const ask = asks.get(callId);
      const refuse = (why: string) => new Failure('config', `The answer to "${callId}" was not taken: ${why}.`);
      if (!ask) throw refuse(`no ask has this id. The ids are: ${[...asks.keys()].join(', ') || 'none'}`);
      if (!isAnswer(answer)) throw refuse("its decision must be 'approve', 'edit' with args, or 'reject'");
      if (!ask.answer) return [{ callId, answer, asker: ask.asker }];
      if (JSON.stringify(ask.answer) !== JSON.stringify(answer)) throw refuse('it already has a different one');
      return [];
    });
    for (const { callId, answer, asker } of fresh) run.stage({ type: 'answered', callId, answer }, asker);
  };

const isAnswer = (answer: Answer): boolean =>
  answer?.decision === 'edit' ? isObject(answer.args) : ['approve', 'reject'].includes(answer?.decision);
