// A typed result. Only the final reply is held to the schema, so tool calls go on as usual on any server.

import { type Plugin, parseJson, type Schema } from '../core/index.ts';
import { exampleOf } from './example.ts';
import type { Prompts } from './prompts/en.ts';

const MAX_CORRECTIONS = 2;

/** Makes the answer the text of a JSON value that passes `schema`. */
export function output(schema: Schema, prompts: Prompts): Plugin<number> {
  const { example, rules } = exampleOf(schema.json);
  return {
    name: 'output',
    instructions: prompts.output([example, ...rules].join('\n')),
    initial: 0,
    reduce(corrections, event) {
      if (event.type === 'note' && event.kind === 'output') return corrections + 1;
      return event.type === 'input' || (event.type === 'agent.finished' && event.status === 'failed') ? 0 : corrections;
    },
    async decide(step, { own, plainReply }) {
      if (step.type !== 'finish') return;
      // Only the last word counts, since the model may have withdrawn an earlier value.
      const value = jsonIn(plainReply?.text.trim() || step.answer);
      const verdict =
        value === undefined
          ? { problem: 'it is not JSON' }
          : await schema.check(value).catch((error) => ({ problem: String(error) }));
      if (verdict.problem === undefined) return { type: 'finish', answer: JSON.stringify(verdict.data) };
      if (own < MAX_CORRECTIONS) return { type: 'note', kind: 'output', text: prompts.invalidOutput(verdict.problem) };
      const message = `The answer still does not match the output schema (${verdict.problem}). Simplify it, or change model.`;
      return { type: 'fail', code: 'no_answer', message };
    },
  };
}

/** The whole text, its last fenced block, or the object among its words. */
function jsonIn(text: string): unknown {
  const fenced = text.split(/```\w*/).at(-2) ?? '';
  const braced = text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1);
  return [text, fenced, braced].map(parseJson).find((value) => value !== undefined);
}
