// Keeps a long run inside the context window. The history is never touched: a stored summary and a cut make a view of it.

import {
  type Context,
  charactersIn,
  clip,
  Failure,
  Halt,
  historyTokens,
  isRequest,
  type Message,
  ModelError,
  type ModelRequest,
  note,
  type Plugin,
  requestTokens,
  type StoredEvent,
  textOf,
  textTokens,
} from '../core/index.ts';
import type { Prompts } from './prompts/en.ts';

interface Cut {
  /** The summary stands for the messages before this index... */
  cut: number;
  /** ...but for these, the user's own, which stay word for word. */
  keep: readonly number[];
}

declare module '../core/events.ts' {
  interface StoredEvents {
    compacted: Cut & { summary: string };
  }
}

interface Compacted extends Cut {
  summary?: Message;
  /** How many messages the user has sent in the current turn. */
  requests: number;
  /** The size of the last request as the server counted it, if there has been no cut since. */
  reported?: number;
}

const WHOLE: Compacted = { cut: 0, keep: [], requests: 1 };
/** The share of a known window at which to act. */
const FULL = 0.8;
const MAX_ATTEMPTS = 8;

function reduce(own: Compacted, event: StoredEvent): Compacted {
  switch (event.type) {
    case 'input':
      return event.replaces ? WHOLE : { ...own, requests: event.messages.filter(isRequest).length };
    case 'sent':
      return { ...own, requests: own.requests + 1 };
    case 'usage':
      return { ...own, reported: event.tokens?.inputTokens };
    case 'compacted':
      return { cut: event.cut, keep: event.keep, summary: note(event.summary), requests: own.requests };
    default:
      return own;
  }
}

export function compaction(prompts: Prompts): Plugin<Compacted> {
  return {
    name: 'compaction',
    initial: WHOLE,
    reduce,
    async wrapModel(request, next, ctx) {
      const window = ctx.agent.model.contextWindow ?? Infinity;
      let overflow: Failure | undefined;
      let share = 1;
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        try {
          if (overflow || window < Infinity) {
            const view = viewOf(request, ctx.own);
            const { size, scale } = measure(view, ctx.own.reported);
            const room = (Math.min(window, size) / scale - requestTokens({ ...view, messages: [] })) * share;
            const cut = (overflow || size > window * FULL) && chooseCut(request.messages, ctx.own, room, !!overflow);
            if (cut) {
              const reply = await next(summaryRequest(request.messages, ctx.own, cut, room, prompts));
              if (reply instanceof Halt) return reply;
              // With no summary to be had, the ends of the record itself are better than nothing.
              const text =
                (reply.stopped !== 'refused' && textOf(reply.message).trim()) ||
                record(request.messages, ctx.own, cut, room / 4);
              await ctx.record({
                type: 'compacted',
                ...cut,
                summary: prompts.summary(fit(text, Math.max(room / 4, 200))),
              });
            } else if (overflow) break;
          }
          const { reported } = ctx.own;
          const reply = await next(viewOf(request, ctx.own));
          warnIfTrimmed(reported, ctx);
          return reply;
        } catch (error) {
          if (!(error instanceof Failure && error.cause instanceof ModelError && error.cause.kind === 'overflow'))
            throw error;
          if (overflow) share /= 2;
          overflow = error;
        }
      }
      const wayOut = 'Summarising could not make it fit. Shorten the input, or use a model with a larger window.';
      throw new Failure('model', `${overflow?.message} ${wayOut}`, { cause: overflow?.cause });
    },
  };
}

function viewOf(request: ModelRequest, { cut, keep, summary }: Compacted): ModelRequest {
  if (!summary) return request;
  const { messages } = request;
  return {
    ...request,
    messages: [...keep.map((index) => messages[index] as Message), summary, ...messages.slice(cut)],
  };
}

/** The server's count of the last request, and an estimate for only what is new. `scale` corrects other estimates. */
function measure(view: ModelRequest, reported: number | undefined): { size: number; scale: number } {
  const estimate = requestTokens(view);
  const lastReply = view.messages.findLastIndex(({ role }) => role === 'assistant');
  const size = reported ? Math.max(reported + historyTokens(view.messages.slice(lastReply)), estimate / 2) : estimate;
  return { size, scale: size / estimate };
}

/** Cuts between whole call-and-result groups, leaving a quarter of `room`. Gives nothing if that would not help. */
function chooseCut(messages: readonly Message[], own: Compacted, room: number, forced: boolean): Cut | undefined {
  let cut = messages.length;
  for (let at = cut - 1, tail = 0; at > own.cut; at--) {
    tail += historyTokens(messages.slice(at, at + 1));
    // The last group has not been read yet, so it may take more.
    if (tail > (cut === messages.length ? room / 2 : room / 4)) break;
    if (messages[at]?.role !== 'tool') cut = at;
  }

  // The current turn's requests always stay, and earlier ones while they are small.
  const requests = [...own.keep, ...[...messages.keys()].slice(own.cut)].filter((at) =>
    isRequest(messages[at] as Message),
  );
  const tokensAt = (indexes: readonly number[]) => historyTokens(indexes.map((at) => messages[at] as Message));
  let first = Math.max(0, requests.length - own.requests);
  const allowed = tokensAt(requests.slice(first)) + room / 8;
  while (first > 0 && tokensAt(requests.slice(first - 1)) <= allowed) first--;
  const keep = requests.slice(first).filter((at) => at < cut);

  const saved = historyTokens(messages.slice(own.cut, cut)) + tokensAt(own.keep) - tokensAt(keep);
  return saved > (forced ? 0 : room / 8) ? { cut, keep } : undefined;
}

function summaryRequest(
  messages: readonly Message[],
  own: Compacted,
  cut: Cut,
  room: number,
  prompts: Prompts,
): ModelRequest {
  const content = record(messages, own, cut, Math.max(room * 0.75, 250));
  return { system: prompts.summarise, messages: [{ role: 'user', content }], tools: [], aside: true };
}

/** What the cut takes out of view, as one text of about `tokens`. The longest messages are shortened first. */
function record(messages: readonly Message[], own: Compacted, { cut }: Cut, tokens: number): string {
  const leaving = viewOf({ system: '', tools: [], messages: messages.slice(0, cut) }, own).messages;
  const entries = leaving.map((message) => {
    const calls = (message.role === 'assistant' && message.tool_calls) || [];
    return `${message.role}: ${textOf(message)}${calls.map(({ function: call }) => `\n${call.name}(${call.arguments})`).join('')}`;
  });
  const sizes = entries.map(textTokens);
  let each = tokens;
  while (each > 25 && sizes.reduce((sum, size) => sum + Math.min(size, each), 0) > tokens) each *= 0.8;
  return fit(entries.map((entry) => fit(entry, each)).join('\n\n'), tokens);
}

const fit = (text: string, tokens: number): string => clip(text, charactersIn(text, tokens));

/** Some local servers drop the oldest messages without a word. All that shows is a count that stops growing. */
function warnIfTrimmed(before: number | undefined, ctx: Context<Compacted>): void {
  const after = ctx.own.reported ?? 0;
  if (!before || after < 1000 || after > before || ctx.agent.model.contextWindow) return;
  if (after * 1.5 > historyTokens(ctx.messages.slice(ctx.own.cut))) return;
  const message = `The server counted only ${after} tokens of a longer history, and may be dropping the rest. Set the model's contextWindow.`;
  ctx.emit({ type: 'warning', message });
}
