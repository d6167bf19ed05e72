// Ways in which OpenAI-compatible servers depart from the specification. Each is a small edit to a correct reply.
import type { Answer } from './reply.ts';

interface CallDelta {
  index?: number;
  id?: string;
  type?: string;
  function: { name?: string; arguments: unknown };
}

export interface Dialect {
  /** Edits the reply before it is encoded. */
  answer?(answer: Answer): Partial<Answer>;
  /** Edits a Chat Completions message, or a delta of one. */
  message?(message: Record<string, unknown>): Record<string, unknown>;
  /** Edits the Chat Completions deltas of one call. The first has the id and name; the rest have the arguments. */
  call?(deltas: CallDelta[], call: Answer['calls'][number]): CallDelta[];
  /** Edits the framed events of a stream. */
  frames?(frames: string[]): string[];
  /** Overrides the request's `stream`. */
  stream?: boolean;
}

const everyDelta = (
  edit: (delta: CallDelta, call: Answer['calls'][number], at: number) => Partial<CallDelta>,
): Dialect => ({
  call: (deltas, call) => deltas.map((delta, at) => ({ ...delta, ...edit(delta, call, at) })),
});
const everyFrame = (edit: (frame: string) => string): Dialect => ({ frames: (frames) => frames.map(edit) });
const whole = (delta: CallDelta | undefined, name: string, args: unknown) => [
  { ...delta, function: { name, arguments: args } },
];

export const dialects = {
  'no-index': everyDelta(() => ({ index: undefined, type: undefined })),
  'same-index': everyDelta(() => ({ index: 0 })),
  'index-from-one': everyDelta(({ index = 0 }) => ({ index: index + 1 })),
  'blank-continuations': everyDelta(({ id = '', function: fn }) => ({ id, function: { name: '', ...fn } })),
  'repeated-names': everyDelta(({ function: fn }, { id, name }) => ({ id, function: { ...fn, name } })),
  'fresh-ids': everyDelta(({ id }, call, at) => ({ id: id ?? `${call.id}${at}` })),
  'no-ids': { answer: ({ calls }) => ({ calls: calls.map((call) => ({ ...call, id: '' })) }) },
  'whole-calls': { call: ([first], { name, args }) => whole(first, name, args) },
  'object-arguments': { call: ([first], { name, args }) => whole(first, name, JSON.parse(args)) },
  'cumulative-arguments': {
    call(deltas) {
      let sent = '';
      return deltas.map((delta) => {
        sent += delta.function.arguments;
        return { ...delta, function: { ...delta.function, arguments: sent } };
      });
    },
  },
  'stop-with-calls': { answer: ({ finish }) => ({ finish: finish === 'tool_calls' ? 'stop' : finish }) },
  'no-usage': { answer: () => ({ usage: undefined }) },
  'think-tags': { answer: ({ reasoning, text }) => ({ reasoning: '', text: `<think>${reasoning}</think>${text}` }) },
  'reasoning-field': { message: ({ reasoning_content, ...rest }) => ({ ...rest, reasoning: reasoning_content }) },
  'content-parts': {
    message({ reasoning_content: thought, ...rest }) {
      if (!thought) return rest;
      const text = rest.content ? [{ type: 'text', text: rest.content }] : [];
      return { ...rest, content: [{ type: 'thinking', thinking: [{ type: 'text', text: thought }] }, ...text] };
    },
  },
  'empty-choices': {
    frames: (frames) =>
      frames[0]?.startsWith('data:')
        ? ['data: {"id":"","object":"","created":0,"model":"","choices":[]}\n\n', ...frames]
        : frames,
  },
  'keep-alive': everyFrame((frame) => `: keep-alive\n\n${frame}`),
  'no-space': everyFrame((frame) => frame.replace(/^(data|event): /gm, '$1:')),
  crlf: everyFrame((frame) => frame.replaceAll('\n', '\r\n')),
  'no-done': { frames: (frames) => frames.filter((frame) => !/^data: ?\[DONE\]/m.test(frame)) },
  'never-streams': { stream: false },
  'always-streams': { stream: true },
} satisfies Record<string, Dialect>;

export type DialectName = keyof typeof dialects;
