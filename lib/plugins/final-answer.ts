// A run ends with a real answer or an error: never with nothing, half of one, or a bare "Done.".

import { clip, type Plugin, parseJson, type Step, type StoredEvent, textOf } from '../core/index.ts';
import type { Prompts } from './prompts/en.ts';

interface Said {
  /** What the model said as it completed its plan, or when it first tried to finish. No work has been done since. */
  kept: readonly string[];
  /** The last reply's text, until it is kept or work overtakes it. */
  last: string;
  /** The kinds of correction given since the last tool call. */
  corrected: readonly string[];
  /** Replies in a row that hit the output limit. */
  cutOff: number;
  /** The agent failed, so a resume must not judge the same reply again. */
  failed: boolean;
}

const NOTHING: Said = { kept: [], last: '', corrected: [], cutOff: 0, failed: false };
const MAX_CUT_OFF = 3;

function reduce(said: Said, event: StoredEvent): Said {
  switch (event.type) {
    case 'input':
    case 'delivered':
      return NOTHING;
    case 'reply': {
      const cutOff = event.stopped === 'truncated' ? said.cutOff + 1 : 0;
      const hasCalls = event.calls.length > 0;
      // A write that was refused is often sent again without the text that stood beside it.
      const last = textOf(event.message) || (hasCalls ? said.last : '');
      return { kept: said.kept, last, corrected: hasCalls ? [] : said.corrected, cutOff, failed: false };
    }
    case 'tool.started':
      return event.name === 'write_todos' || !(said.last || said.kept.length) ? said : { ...said, kept: [], last: '' };
    case 'todos': {
      const complete = event.todos.length > 0 && event.todos.every(({ status }) => status === 'completed');
      return { ...said, kept: complete ? [...said.kept, said.last] : said.kept, last: '' };
    }
    case 'note':
      if (event.kind === 'todos.open') return { ...said, kept: [...said.kept, said.last], last: '' };
      return { ...said, corrected: [...said.corrected, event.kind], last: '' };
    case 'agent.finished':
      return event.status === 'failed' ? { ...said, corrected: [], cutOff: 0, failed: true } : said;
    default:
      return said;
  }
}

export function finalAnswer(prompts: Prompts): Plugin<Said> {
  const askAgain: Step = { type: 'note', kind: 'answer.missing', text: prompts.giveAnswer };
  const truncated: Step = {
    type: 'fail',
    code: 'truncated',
    message:
      "The model's output limit cut off its reply. Raise the limit (max_tokens in the model's body), or ask for less.",
  };
  return {
    name: 'final-answer',
    initial: NOTHING,
    reduce,
    decide(step, { own, plainReply, agent }) {
      if (own.cutOff >= MAX_CUT_OFF) return truncated;
      if (step.type !== 'finish') return;
      if (own.failed && plainReply?.stopped) return askAgain;
      if (plainReply?.stopped === 'truncated') return truncated;
      if (plainReply?.stopped === 'refused') {
        const reason = clip(step.answer, 500) || 'a content filter stopped it';
        return { type: 'fail', code: 'refused', message: `The model refused (${reason}). Rephrase the request.` };
      }

      if (isCallAsText(step.answer, agent.tools.specs)) {
        if (!own.corrected.includes('answer.call'))
          return { type: 'note', kind: 'answer.call', text: prompts.callAsText };
        const message =
          "The model keeps writing tool calls as text. Switch on the server's tool-call parser, or change model.";
        return { type: 'fail', code: 'no_answer', message };
      }

      const parts = [...own.kept, step.answer].filter((part) => part.trim());
      const answer = parts
        .filter((part, i) => !parts.slice(i + 1).some((later) => later.trim() === part.trim()))
        .join('\n\n');
      if (answer) return { type: 'finish', answer };
      if (!own.corrected.includes(askAgain.kind)) return askAgain;
      return {
        type: 'fail',
        code: 'no_answer',
        message: 'The model gave no answer, even when asked. Resume the run, or change model.',
      };
    },
  };
}

const CALL_MARKUP = /<tool_call>|<function[=_]|<invoke |<[|｜]+(tool|python_tag|DSML)|\[TOOL_CALLS\]|to=functions\./;

/** A chat template's call markup outside code, or a reply that is nothing but a call in JSON. Such text is never run. */
function isCallAsText(text: string, tools: readonly { name: string }[]): boolean {
  if (!tools.some(({ name }) => text.includes(name))) return false;
  if (CALL_MARKUP.test(text.replace(/```.*?```|`[^`\n]*`/gs, ''))) return true;
  const [value] = [parseJson(text.trim().replace(/^```\w*|```$/g, ''))].flat() as (
    | Record<string, unknown>
    | undefined
  )[];
  const call = (value?.function ?? value) as typeof value;
  return tools.some(({ name }) => name === call?.name) && (call?.arguments ?? call?.parameters) !== undefined;
}
