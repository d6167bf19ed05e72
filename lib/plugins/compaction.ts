// Keeps a long run inside the context window. The history is never touched: a stored summary and a cut make a view of it.

import {
  type Context,
  Failure,
  Halt,
  historyTokens,
  isRequest,
  type Message,
  ModelError,
  type ModelRequest,
  note,
  type Plugin,
  type Reply,
  requestTokens,
  type StoredEvent,
} from '../core/index.ts';
import { preview } from './offload.ts';
import type { Prompts } from './prompts/en.ts';
import type { Compacted } from './shorten.ts';

const WHOLE: Compacted = { cut: 0, keep: [], requests: 1 };
/** The share of a known window at which to act. */
const FULL = 0.8;
const MAX_ATTEMPTS = 8;

function reduce(own: Compacted, event: StoredEvent): Compacted {
  switch (event.type) {
    case 'input':
      return event.replaces ? WHOLE : { ...own, requests: event.messages.filter(isRequest).length || own.requests };
    case 'sent':
      return { ...own, requests: own.requests + 1 };
    case 'usage':
      return { ...own, reported: event.tokens?.inputTokens };
    case 'compacted': {
      const { cut, keep, summary, previews } = event;
      return { cut, keep, previews, summary: summary ? note(summary) : own.summary, requests: own.requests };
    }
    default:
      return own;
  }
}

function viewOf(messages: readonly Message[], { cut, keep, summary, previews }: Compacted): readonly Message[] {
  const tail = previews ? messages.slice(cut).map((message, i) => previews.messages[cut + i] ?? message) : undefined;
  if (!summary) return tail ?? messages;
  return [...keep.map((index) => messages[index] as Message), summary, ...(tail ?? messages.slice(cut))];
}

export function compaction(prompts: Prompts): Plugin<Compacted> {
  /** Gives whether it made the view smaller. Before any overflow, it acts only near a known window. */
  async function compact(
    request: ModelRequest,
    next: (request: ModelRequest) => Promise<Reply | Halt>,
    ctx: Context<Compacted>,
    overflows: number,
  ): Promise<boolean | Halt> {
    const { own, agent } = ctx;
    const { messages } = request;
    const window = agent.model.contextWindow ?? Infinity;
    const view = { ...request, messages: viewOf(messages, own) };
    const size = sizeOf(view, own.reported);
    if (!overflows && size <= window * FULL) return false;

    const { shorten } = await import('./shorten.ts');
    const limit = requestTokens(view) * Math.min(1, window / size);
    // In the units of the estimate. Each further overflow halves it.
    const room = (limit - requestTokens({ ...view, messages: [] })) / 2 ** Math.max(0, overflows - 1);
    return shorten({ messages, room, overflowed: overflows > 0, prompts, viewOf, preview }, next, ctx);
  }

  return {
    name: 'compaction',
    initial: WHOLE,
    reduce,
    async wrapModel(request, next, ctx) {
      let overflow: Failure | undefined;
      for (let overflows = 0; overflows < MAX_ATTEMPTS; overflows++) {
        try {
          const smaller = (overflow || ctx.agent.model.contextWindow) && (await compact(request, next, ctx, overflows));
          if (smaller instanceof Halt) return smaller;
          if (overflow && !smaller) break;
          const { reported } = ctx.own;
          const reply = await next({ ...request, messages: viewOf(request.messages, ctx.own) });
          warnIfTrimmed(reported, ctx);
          return reply;
        } catch (error) {
          if (!isOverflow(error)) throw error;
          overflow = error;
        }
      }
      const wayOut = 'Summarising could not make it fit. Shorten the input, lower max_tokens, or use a larger window.';
      throw new Failure('model', `${overflow?.message} ${wayOut}`, { cause: overflow?.cause });
    },
  };
}

const isOverflow = (error: unknown): error is Failure =>
  error instanceof Failure && error.cause instanceof ModelError && error.cause.kind === 'overflow';

/** The server's count of the last request, and an estimate for only what is new. */
function sizeOf(view: ModelRequest, reported: number | undefined): number {
  const estimate = requestTokens(view);
  const lastReply = view.messages.findLastIndex(({ role }) => role === 'assistant');
  return reported ? Math.max(reported + historyTokens(view.messages.slice(lastReply)), estimate / 2) : estimate;
}

/** Some local servers drop the oldest messages without a word. All that shows is a count that stops growing. */
function warnIfTrimmed(before: number | undefined, ctx: Context<Compacted>): void {
  const after = ctx.own.reported ?? 0;
  if (!before || after < 1000 || after > before || ctx.agent.model.contextWindow) return;
  if (after * 1.5 > historyTokens(viewOf(ctx.messages, ctx.own))) return;
  const message = `The server counted only ${after} tokens of a longer history, and may be dropping the rest. Set the model's contextWindow.`;
  ctx.emit({ type: 'warning', message });
}
