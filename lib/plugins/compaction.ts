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
  whenSent,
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
      if (event.replaces) return WHOLE;
      // The server may have been given a larger window since the last turn.
      return { ...own, window: undefined, requests: event.messages.filter(isRequest).length || own.requests };
    case 'sent':
      return { ...own, requests: own.requests + 1 };
    case 'usage':
      return { ...own, reported: event.tokens?.inputTokens };
    case 'trimmed':
      return { ...own, window: event.window, reported: undefined };
    case 'compacted': {
      const { cut, keep, summary, previews } = event;
      return { ...own, cut, keep, previews, summary: summary ? note(summary) : own.summary, reported: undefined };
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
    const { own } = ctx;
    const { messages } = request;
    const window = windowOf(ctx);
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
      let overflow: Pick<Failure, 'message' | 'cause'> | undefined;
      let cutOff: Reply | undefined;
      for (let overflows = 0; overflows < MAX_ATTEMPTS; overflows++) {
        try {
          const smaller = (overflow || windowOf(ctx) < Infinity) && (await compact(request, next, ctx, overflows));
          if (smaller instanceof Halt) return smaller;
          if (overflow && !smaller) break;
          if (overflow && !overflow.cause) ctx.emit({ type: 'retry', reason: overflow.message, delay: 0 });

          const { reported } = ctx.own;
          const messages = viewOf(request.messages, ctx.own);
          let sent: ModelRequest = { ...request, messages };
          const reply = await next(whenSent(sent, (final) => (sent = final)));
          if (reply instanceof Halt) return reply;
          // If an inner hook prunes the history, its count may fall from one request to the next.
          const isPruned = sent.messages !== messages && historyTokens(sent.messages) < historyTokens(messages);
          const before = isPruned ? undefined : reported;
          cutOff = reply.stopped === 'truncated' && fillsWindow(sent, reply, windowOf(ctx)) ? reply : undefined;
          const message = cutOff
            ? 'The reply filled the context window.'
            : looksTrimmed(sent, reply, before) &&
              (await (await import('./trimming.ts')).noticeTrimming(sent, reply, before, ctx));
          if (!message) return reply;
          overflow = { message };
        } catch (error) {
          if (!isOverflow(error)) throw error;
          overflow = error;
        }
      }
      if (cutOff) return cutOff;
      const wayOut = 'Summarising could not make it fit. Shorten the input, lower max_tokens, or use a larger window.';
      throw new Failure('model', `${overflow?.message} ${wayOut}`, { cause: overflow?.cause });
    },
  };
}

const windowOf = ({ own, agent }: Context<Compacted>): number =>
  Math.min(own.window ?? Infinity, agent.model.contextWindow ?? Infinity);

const fillsWindow = (sent: ModelRequest, { usage, message }: Reply, window: number): boolean =>
  usage
    ? usage.inputTokens + usage.outputTokens >= window * 0.95
    : requestTokens(sent) + historyTokens([message]) >= window * FULL;

const isOverflow = (error: unknown): error is Failure =>
  error instanceof Failure && error.cause instanceof ModelError && error.cause.kind === 'overflow';

const sinceLastReply = ({ messages }: ModelRequest): number =>
  historyTokens(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant')));

/** The server's count of the last request, and an estimate for only what is new. */
const sizeOf = (view: ModelRequest, reported: number | undefined): number =>
  reported ? Math.max(reported + sinceLastReply(view), requestTokens(view) / 2) : requestTokens(view);

/** Whether the server counted less than the estimate has it. No real window is under a thousand tokens. */
function looksTrimmed(sent: ModelRequest, { usage }: Reply, before: number | undefined): boolean {
  const counted = usage?.inputTokens ?? 0;
  return counted >= 1000 && (before ? counted - before < sinceLastReply(sent) * 0.75 : counted < requestTokens(sent));
}
