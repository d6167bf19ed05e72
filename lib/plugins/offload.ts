// A huge result stays in the journal. The model gets a preview, and a tool that pages or searches the rest.

import { type Message, type Plugin, type ToolSpec, textOf } from '../core/index.ts';
import { plainValidator as validator } from './plain-validator.ts';
import { charactersIn, clip, hash, literal } from './text.ts';
import type { Wording } from './wording.ts';

declare module '../core/events.ts' {
  interface StoredEvents {
    offloaded: { content: string };
  }
}

interface Offloaded {
  saved: readonly string[];
  /** Whether the model has been shown a preview. Until then `expand_result` is not offered: small models misuse it. */
  previewed?: true;
  /** Bounds both a result that is shown whole and a page of one that is not. */
  tokens: number;
  /** Previews in the caller's history whose rest is in another journal, and each as it is shown, with no promise. */
  orphans?: ReadonlyMap<Message, Message>;
}

export const offloadPrompts = {
  expandResult:
    'Only for a tool result that was cut short and gave you an id: read on from a character offset, or search it.',
  offloaded: (id: string, length: number) =>
    `[This is a preview of ${length} characters. For the rest, call expand_result with id ${id}.]`,
  previewOnly: '[This is a preview. The rest is no longer available.]',
  nextPage: (offset: number, length: number) => `[Continues at offset ${offset} of ${length}.]`,
  noMatch: 'No match.',
  noSuchPage: 'No cut-short result has that id and offset. For anything else, use another tool.',
};

type Prompts = typeof offloadPrompts;

const PARAMETERS = {
  type: 'object',
  properties: { id: { type: 'string' }, offset: { type: 'integer' }, search: { type: 'string' } },
  required: ['id'],
};

/** An id comes from the content, so a repeat is stored once, and an id from another history finds nothing else. */
const idOf = (content: string): string => `r${hash(content).toString(36)}`;

export const preview = (content: string, characters: number, prompts: Prompts): string =>
  `${clip(content, characters)}\n${prompts.offloaded(idOf(content), content.length)}`;

/** `tokens` is the size above which a result is kept out of the context. */
export function offload({
  tokens = 10_000,
  prompts: given,
}: { tokens?: number } & Wording<Prompts> = {}): Plugin<Offloaded> {
  const prompts = { ...offloadPrompts, ...given };
  /** The same list each time, so that its encoding is reused. */
  const withoutPaging = new WeakMap<object, readonly ToolSpec[]>();
  return {
    name: 'offload',
    inherit: false,
    initial: { saved: [], tokens },
    reduce(own, event) {
      if (event.type === 'input') {
        const orphans = event.messages.flatMap((message) => orphaned(message, own.saved, prompts));
        return orphans.length ? { ...own, orphans: new Map([...(own.orphans ?? []), ...orphans]) } : own;
      }
      if (event.type === 'offloaded') return { ...own, previewed: true, saved: [...own.saved, event.content] };
      // Compaction had to shorten results, so the window is smaller than was known.
      if (event.type === 'compacted' && event.previews)
        return { ...own, previewed: true, tokens: Math.min(own.tokens, event.previews.tokens) };
      return own;
    },

    wrapModel(given, next, { own }) {
      const { orphans } = own;
      const request = orphans ? { ...given, messages: given.messages.map((held) => orphans.get(held) ?? held) } : given;
      if (own.previewed) return next(request);
      const tools = withoutPaging.get(request.tools) ?? request.tools.filter(({ name }) => name !== 'expand_result');
      withoutPaging.set(request.tools, tools);
      return next({ ...request, tools });
    },

    async wrapTool(call, next, ctx) {
      const result = await next(call);
      const { tokens, saved } = ctx.own;
      if (!('content' in result) || result.content.length <= tokens || call.name === 'expand_result') return result;
      const { content } = result;
      const fits = charactersIn(content, tokens);
      if (fits === content.length) return result;
      if (!saved.includes(content)) await ctx.record({ type: 'offloaded', content });
      return { ...result, content: preview(content, Math.min(fits / 2, 2000), prompts) };
    },

    tools: [
      {
        name: 'expand_result',
        description: prompts.expandResult,
        parameters: PARAMETERS,
        validator,
        replayable: true,
        async run({ id, offset = 0, search }: { id: string; offset?: number; search?: string }, { own, messages }) {
          const results = [...messages.filter(({ role }) => role === 'tool').map(textOf), ...own.saved];
          const content = results.findLast((result) => idOf(result) === id) ?? '';
          if (offset < 0 || offset >= content.length) throw new Error(prompts.noSuchPage);
          const { matches, pageAt } = await import('./paging.ts');
          const [page, end] = search
            ? matches(content, search, offset, own.tokens)
            : pageAt(content, offset, own.tokens);
          return end < content.length ? `${page}\n${prompts.nextPage(end, content.length)}` : page || prompts.noMatch;
        },
      },
    ],
  };
}

function orphaned(message: Message, saved: readonly string[], prompts: Prompts): [Message, Message][] {
  if (message.role !== 'tool') return [];
  const promise = literal(prompts.offloaded('\0', 987654)).replace('\0', '(r\\w+)').replace('987654', '\\d+');
  const content = textOf(message).replace(new RegExp(promise), (whole, id) =>
    saved.some((held) => idOf(held) === id) ? whole : prompts.previewOnly,
  );
  return content === textOf(message) ? [] : [[message, { ...message, content }]];
}
