// A huge result stays in the journal. The model gets a preview, and a tool that pages or searches the rest.

import { charactersIn, clip, type Plugin, slice } from '../core/index.ts';
import type { Prompts } from './prompts/en.ts';
import * as schemas from './schemas.ts';
import validator from './validators.generated.ts';

declare module '../core/events.ts' {
  interface StoredEvents {
    offloaded: { content: string };
  }
}

const MAX_MATCHES = 20;
const AROUND_MATCH = 120;

/** `tokens` bounds both a result that is shown whole and a page of one that is not. */
export function offload(prompts: Prompts, tokens: number): Plugin<readonly string[]> {
  return {
    name: 'offload',
    initial: [],
    reduce: (saved, event) => (event.type === 'offloaded' ? [...saved, event.content] : saved),

    async wrapTool(call, next, ctx) {
      const result = await next(call);
      if (!('content' in result) || result.content.length <= tokens || call.name === 'read_result') return result;
      const { content } = result;
      const fits = charactersIn(content, tokens);
      if (fits === content.length) return result;
      // A repeated result keeps its id: it is stored once, and the loop guard sees the repeat.
      if (!ctx.own.includes(content)) await ctx.record({ type: 'offloaded', content });
      const notice = prompts.offloaded(ctx.own.indexOf(content) + 1, content.length);
      return { ...result, content: `${clip(content, Math.min(fits / 2, 2000))}\n${notice}` };
    },

    tools: [
      {
        name: 'read_result',
        description: prompts.readResult,
        parameters: schemas.readResult,
        validator,
        replayable: true,
        run({ id, offset = 0, search }: { id: number; offset?: number; search?: string }, { own }) {
          const content = own[id - 1] ?? '';
          if (offset < 0 || offset >= content.length) throw new Error(prompts.noSuchPage);
          const [page, end] = search ? matches(content, search, offset, tokens) : pageAt(content, offset, tokens);
          return end < content.length ? `${page}\n${prompts.nextPage(end, content.length)}` : page || prompts.noMatch;
        },
      },
    ],
  };
}

function pageAt(content: string, offset: number, tokens: number): [text: string, end: number] {
  const end = offset + charactersIn(content, tokens, offset);
  return [slice(content, offset, end), end];
}

/** The search is for literal text, in any case, so it takes linear time. */
function matches(content: string, search: string, offset: number, tokens: number): [text: string, end: number] {
  const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');
  pattern.lastIndex = offset;
  const found: string[] = [];
  for (const { index } of content.matchAll(pattern)) {
    const full = found.length >= Math.min(MAX_MATCHES, tokens / (2 * AROUND_MATCH + search.length));
    if (full) return [found.join('\n'), index];
    const start = Math.max(0, index - AROUND_MATCH);
    found.push(`offset ${start}: ${slice(content, start, index + search.length + AROUND_MATCH)}`);
  }
  return [found.join('\n'), content.length];
}
