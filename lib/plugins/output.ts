// A typed result. Only the final reply is held to the schema, so tool calls go on as usual on any server.

import {
  checkerOf,
  Failure,
  type JsonSchema,
  type Plugin,
  parseExactly,
  parseJson,
  type StandardSchema,
} from '../core/index.ts';
import { countNotes } from './corrections.ts';
import { exampleOf } from './example.ts';
import type { Wording } from './wording.ts';

const MAX_CORRECTIONS = 2;

export const outputPrompts = {
  output: (example: string) =>
    `Your final reply must be only JSON, shaped like this example but with the real values: ${example}`,
  invalidOutput: (problem: string) =>
    `That does not match the schema (${problem}). Reply with only the corrected JSON.`,
};

/** Makes the answer the text of a JSON value that passes the schema, and gives that value as `result.output`. */
export function output(
  source: JsonSchema | StandardSchema,
  { prompts: given, ...checking }: Wording<typeof outputPrompts> & Parameters<typeof checkerOf>[1] = {},
): Plugin<number> {
  const prompts = { ...outputPrompts, ...given };
  const schema = checkerOf(source, checking);
  const { example, rules } = exampleOf(schema.json);
  return {
    name: 'output',
    inherit: false,
    instructions: prompts.output([example, ...rules].join('\n')),
    initial: 0,
    reduce: countNotes('output'),
    async report(_, ending) {
      if (ending.status !== 'done') return;
      const verdict = await schema.check(parseJson(ending.answer));
      if (verdict.problem === undefined) return { output: verdict.value };
      throw new Failure('config', `The stored answer does not match the output schema (${verdict.problem}).`);
    },
    async decide(step, { own, plainReply }) {
      if (step.type !== 'finish') return;
      // Only the last word counts, since the model may have withdrawn an earlier value.
      const json = jsonIn(plainReply?.text.trim() || step.answer);
      const check = async (text: string) => schema.check(parseExactly(text));
      const verdict =
        json === undefined
          ? { problem: 'it is not JSON' }
          : await check(json).catch((error) => ({ problem: String(error) }));
      if (verdict.problem === undefined) return { type: 'finish', answer: JSON.stringify(verdict.data) };
      if (own < MAX_CORRECTIONS) return { type: 'note', kind: 'output', text: prompts.invalidOutput(verdict.problem) };
      const message = `The answer still does not match the output schema (${verdict.problem}). Simplify it, or change model.`;
      return { type: 'fail', code: 'no_answer', message };
    },
  };
}

/** The whole text, its last fenced block, or the object among its words. */
function jsonIn(text: string): string | undefined {
  const fenced = text.split(/```\w*/).at(-2) ?? '';
  const braced = text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1);
  return [text, fenced, braced].find((part) => parseJson(part) !== undefined);
}
