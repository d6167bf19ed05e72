// Keeps a long run inside the context window. The history is never touched: a stored summary and a cut make a view of it.

import {
  Failure,
  Halt,
  isRequest,
  type Message,
  type ModelError,
  type ModelRequest,
  note,
  type Plugin,
  type Reply,
  type StoredEvent,
} from '../../core/index.ts';
import { offloadPrompts, preview } from '../offload.ts';
import { whenSent } from '../requests.ts';
import { historyTokens, requestTokens } from '../text.ts';
import type { Wording } from '../wording.ts';
import { compactionPrompts } from './prompts.ts';
import type { Attempt } from './recover.ts';
import type { Compacted } from './shorten.ts';

const WHOLE: Compacted = { cut: 0, keep: [], requests: 1 };
/** The share of a known window at which to act. */
const FULL = 0.8;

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

export function compaction({ prompts: given }: Wording<typeof compactionPrompts> = {}): Plugin<Compacted> {
  const prompts = { ...compactionPrompts, ...given };
  return {
    name: 'compaction',
    initial: WHOLE,
    reduce,
    async wrapModel(request, next, ctx) {
      const window = () => Math.min(ctx.own.window ?? Infinity, ctx.agent.model.contextWindow ?? Infinity);
      const view = () => ({ ...request, messages: viewOf(request.messages, ctx.own) });
      const size = () => sizeOf(view(), ctx.own.reported);

      async function send(): Promise<Attempt> {
        const [asked, before] = [view(), ctx.own.reported];
        let sent: ModelRequest = asked;
        try {
          const reply = await next(whenSent(asked, (final) => (sent = final)));
          if (reply instanceof Halt || !(reply.stopped || looksTrimmed(sent, reply, before))) return { reply };
          return { reply, doubt: { asked, sent, before } };
        } catch (error) {
          if (error instanceof Failure && (error.cause as ModelError)?.kind === 'overflow') return { overflow: error };
          throw error;
        }
      }

      const isNearlyFull = () => window() < Infinity && size() > window() * FULL;
      const first = isNearlyFull() ? undefined : await send();
      if (first?.reply && !first.doubt) return first.reply;
      const shown = (text: string, length: number) =>
        preview(text, length, { ...offloadPrompts, ...ctx.agent.prompts });
      const job = { request, prompts, viewOf, preview: shown, window, size, send };
      return (await import('./recover.ts')).recover(first, job, next, ctx);
    },
  };
}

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
