// A run ends with a real answer or an error: never with nothing, half of one, or a bare "Done.".

import { type Plugin, type Step, type StoredEvent, textOf } from '../core/index.ts';
import type { Wording } from './wording.ts';

interface Said {
  /** What the model said as it completed its plan, or when it tried to finish. No work has been done since. */
  kept: readonly string[];
  /** The answers that steering overtook. They stay, whatever work follows. */
  overtaken: readonly string[];
  /** The last reply's text, until it is kept or work overtakes it. */
  last: string;
  /** The last reply would have ended the run. */
  finished?: boolean;
  /** The kinds of correction given since the last tool call. */
  corrected: readonly string[];
  /** The kind of note that a call written as text drew. No answer counts until a call is really made. */
  owed?: string;
  /** Replies in a row that hit the output limit. */
  cutOff: number;
  /** The agent failed, so a resume must not judge the same reply again. */
  failed: boolean;
}

const NOTHING: Said = { overtaken: [], kept: [], last: '', corrected: [], cutOff: 0, failed: false };
const MAX_CUT_OFF = 3;
const MAY_BE_A_CALL = /[<{[]|to=/;
const [MISSING, WORK_AS_TEXT, PLAN_AS_TEXT] = ['answer.missing', 'answer.call', 'answer.plan'];

function reduce(said: Said, event: StoredEvent): Said {
  switch (event.type) {
    case 'input':
      return NOTHING;
    case 'delivered':
      return { ...NOTHING, overtaken: [...said.overtaken, ...said.kept, said.finished ? said.last : ''] };
    case 'reply': {
      const cutOff = event.stopped === 'truncated' ? said.cutOff + 1 : 0;
      const hasCalls = event.calls.length > 0;
      // A write that was refused is often sent again without the text that stood beside it.
      const last = textOf(event.message) || (hasCalls ? said.last : '');
      const finished = !hasCalls && !event.stopped && !said.owed;
      return { ...said, last, finished, corrected: hasCalls ? [] : said.corrected, cutOff, failed: false };
    }
    case 'asked':
      return { ...said, owed: undefined };
    case 'tool.started':
      if (event.name === 'write_todos') return said.owed === PLAN_AS_TEXT ? { ...said, owed: undefined } : said;
      return said.last || said.kept.length || said.owed ? { ...said, kept: [], last: '', owed: undefined } : said;
    case 'todos': {
      const complete = event.todos.length > 0 && event.todos.every(({ status }) => status === 'completed');
      return { ...said, kept: complete ? [...said.kept, said.last] : said.kept, last: '' };
    }
    case 'note': {
      const { kind } = event;
      if (kind === 'todos.open') return { ...said, kept: [...said.kept, said.last], last: '' };
      if (kind === 'verify') return NOTHING;
      const owed = kind === WORK_AS_TEXT || kind === PLAN_AS_TEXT ? kind : said.owed;
      return { ...said, corrected: [...said.corrected, kind], last: '', owed };
    }
    case 'agent.finished':
      return event.status === 'failed' ? { ...said, corrected: [], cutOff: 0, failed: true } : said;
    default:
      return said;
  }
}

export const answerPrompts = {
  giveAnswer: 'No complete answer has been given yet. Reply now with the whole answer.',
  callAsText: 'You wrote a tool call as text, so nothing ran. Make it a real tool call.',
};

/** It works from the last reply and not from the proposed step, so list it after any plugin that has a `decide`. */
export function finalAnswer({ prompts: given }: Wording<typeof answerPrompts> = {}): Plugin<Said> {
  const prompts = { ...answerPrompts, ...given };
  const askAgain: Step = { type: 'note', kind: MISSING, text: prompts.giveAnswer };
  const truncated: Step = {
    type: 'fail',
    code: 'truncated',
    message:
      "The model's output limit keeps cutting off its calls. Raise max_tokens in the model's body, or ask for less.",
  };
  const neverRan: Step = {
    type: 'fail',
    code: 'no_answer',
    message:
      "The model wrote a tool call as text and never made it, so its answer was not taken. Switch on the server's tool-call parser, or change model.",
  };

  /** `said` ends with the last reply. `calls` has, for each text, the tool that it calls in words. */
  function judge(own: Said, said: string[], calls: (string | undefined)[]): Step {
    const written = calls.at(-1);
    if (written || own.owed) {
      if (own.corrected.includes(WORK_AS_TEXT) || own.corrected.includes(PLAN_AS_TEXT)) return neverRan;
      const kind = written === 'write_todos' && own.owed !== WORK_AS_TEXT ? PLAN_AS_TEXT : WORK_AS_TEXT;
      return { type: 'note', kind, text: prompts.callAsText };
    }

    const parts = said.filter((part, at) => part.trim() && !calls[at]);
    const answer = parts
      .filter((part, i) => !parts.slice(i + 1).some((later) => later.trim() === part.trim()))
      .join('\n\n');
    if (answer) return { type: 'finish', answer };
    if (!own.corrected.includes(MISSING)) return askAgain;
    return {
      type: 'fail',
      code: 'no_answer',
      message: 'The model gave no answer, even when asked. Resume the run, or change model.',
    };
  }

  return {
    name: 'final-answer',
    inherit: false,
    initial: NOTHING,
    reduce,
    wrapModel: (request, next, { own }) =>
      next(own.owed && !request.aside && !request.guide ? { ...request, guide: { answer: false } } : request),
    decide(_, { own, plainReply, agent }) {
      if (own.cutOff >= MAX_CUT_OFF) return truncated;
      if (!plainReply) return;
      if (plainReply.stopped) return own.failed ? askAgain : undefined;

      const said = [...own.overtaken, ...own.kept, plainReply.text];
      const { specs } = agent.tools;
      if (!specs.length || !said.some((text) => MAY_BE_A_CALL.test(text))) return judge(own, said, []);
      return import('./call-as-text.ts').then(({ calledAsText }) =>
        judge(
          own,
          said,
          said.map((text) => calledAsText(text, specs)),
        ),
      );
    },
  };
}
