// Makes a cut, and has the model summarise what leaves its view.

import {
  type Context,
  callsOf,
  Halt,
  type Message,
  type ModelRequest,
  type Next,
  type Reply,
  textOf,
} from '../../core/index.ts';
import { charactersIn, clip, isFailure, textTokens } from '../text.ts';
import { type Cut, fairShare, fit, nextCut, recordOf, SHARE } from './cut.ts';
import type { compactionPrompts } from './prompts.ts';

/** What to show in place of unread results that do not fit, by index, and the size of a result that would. */
type Previews = { messages: Record<number, Message>; tokens: number };

declare module '../../core/events.ts' {
  interface StoredEvents {
    compacted: Cut & { summary?: string; previews?: Previews };
  }
}

export interface Compacted extends Cut {
  summary?: Message;
  previews?: Previews;
  /** How many messages the user has sent in the current turn. */
  requests: number;
  /** The size of the last request as the server counted it, if there has been no cut since. */
  reported?: number;
  /** What the server's counts have shown its window to be, in this turn. */
  window?: number;
}

export interface Job {
  messages: readonly Message[];
  /** The tokens that messages may take. */
  room: number;
  overflowed: boolean;
  prompts: typeof compactionPrompts;
  viewOf(messages: readonly Message[], own: Compacted): readonly Message[];
  preview(content: string, characters: number): string;
}

/** Gives whether it made the view smaller. */
export async function shorten(
  job: Job,
  next: Next<ModelRequest, Reply>,
  ctx: Context<Compacted>,
): Promise<boolean | Halt> {
  const { messages, room, overflowed, prompts, viewOf } = job;
  const { own } = ctx;
  const { saved, ...cut } = nextCut(messages, own, own.requests, room);
  const previews = previewsOf(ctx, cut.cut, job);
  if (saved <= (overflowed && !previews ? 0 : Math.max(0, room * SHARE.worthwhile))) {
    if (previews) await ctx.record({ type: 'compacted', cut: own.cut, keep: own.keep, previews });
    return !!previews;
  }

  const leaving = viewOf(messages.slice(0, cut.cut), own);
  const content = recordOf(leaving, Math.max(room * SHARE.record, 250));
  // With no whole summary to be had, the ends of the record itself are better than nothing.
  let text = content;
  for (const system of [prompts.summarise, `${prompts.summarise} ${prompts.shorterSummary}`]) {
    const reply = await next({ system, messages: [{ role: 'user', content }], tools: [], aside: true });
    if (reply instanceof Halt) return reply;
    if (!reply.stopped) text = textOf(reply.message).trim() || content;
    if (reply.stopped !== 'truncated') break;
  }
  const pinned = pinnedIn(messages.slice(0, cut.cut), ctx, job);
  const summary = [prompts.summary(fit(text, Math.max(room * SHARE.summary, 200))), ...pinned].join('\n\n');
  await ctx.record({ type: 'compacted', ...cut, summary, ...(previews && { previews }) });
  return true;
}

/** The results of `pinned` tools, word for word: the newest that fit their share, and a pointer to each of the rest. */
function pinnedIn(messages: readonly Message[], { agent }: Context, { room, prompts }: Job): string[] {
  const latest = new Map<string, string>();
  for (const [at, message] of messages.entries()) {
    for (const { id, function: call } of callsOf(message)) {
      const pinned = agent.tools.byName.get(call.name)?.tool.pinned;
      if (!pinned || (pinned !== true && !pinned(JSON.parse(call.arguments)))) continue;
      const results = messages.slice(at + 1, at + 1 + callsOf(message).length);
      const result = results.find((other) => other.role === 'tool' && other.tool_call_id === id);
      const name = `${call.name}(${JSON.stringify(JSON.parse(call.arguments))})`;
      if (!result || isFailure(textOf(result))) continue;
      latest.delete(name);
      latest.set(name, textOf(result));
    }
  }
  let left = room * SHARE.pinned;
  const texts = [...latest].reverse().map(([name, result]) => {
    if (textTokens(result) > left) return prompts.unpinned(name);
    left -= textTokens(result);
    return prompts.pinned(name, result);
  });
  return texts.reverse();
}

/** Shortens the unread results after the cut, if they take more than their share. `expand_result` has the rest. */
function previewsOf({ messages, agent }: Context, cut: number, { room, preview }: Job): Previews | undefined {
  const first = messages.findLastIndex(({ role }) => role !== 'tool') + 1;
  const texts = first > cut ? messages.slice(first).map(textOf) : [];
  const each = fairShare(texts, room * SHARE.unread);
  const shortened = texts.flatMap((text, i) => {
    const fits = charactersIn(text, each);
    if (fits === text.length) return [];
    const content = agent.tools.byName.has('expand_result') ? preview(text, fits) : clip(text, fits);
    return [[first + i, { ...messages[first + i], content }]];
  });
  if (shortened.length) return { messages: Object.fromEntries(shortened), tokens: Math.max(room * SHARE.tail, 200) };
}
