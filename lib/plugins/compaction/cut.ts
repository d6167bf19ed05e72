// Where to cut a history that is too long, and what to show of the parts on either side. All sizes are in estimated tokens.

import { callsOf, isRequest, type Message, textOf } from '../../core/index.ts';
import { charactersIn, clip, historyTokens, textTokens } from '../text.ts';

export interface Cut {
  /** A summary stands for the messages before this index... */
  cut: number;
  /** ...but for these, the user's own, which stay word for word. */
  keep: readonly number[];
}

/** Shares of the room that a request has for messages. */
export const SHARE = {
  tail: 1 / 4,
  unread: 1 / 2,
  oldRequests: 1 / 8,
  record: 3 / 4,
  summary: 1 / 4,
  pinned: 1 / 3,
  worthwhile: 1 / 8,
};

/** What a result needs at the least, for a preview and its id. */
const MIN_RESULT = 60;

/** The next cut falls between whole call-and-result groups. `requests` counts the user's messages in this turn. */
export function nextCut(
  messages: readonly Message[],
  last: Cut,
  requests: number,
  room: number,
): Cut & { saved: number } {
  const tokensAt = (indexes: readonly number[]) => historyTokens(indexes.map((at) => messages[at] as Message));

  // The last group has not been read yet. It stays if it can, even with its results shortened.
  const unread = messages.findLastIndex(({ role }) => role !== 'tool');
  const smallest = tokensAt([unread]) + (messages.length - unread - 1) * MIN_RESULT;
  let cut = unread >= last.cut && smallest <= room * SHARE.unread ? unread : messages.length;
  for (let at = messages.length - 1, tail = 0; at > last.cut; at--) {
    tail += tokensAt([at]);
    if (tail > room * SHARE.tail) break;
    if (messages[at]?.role !== 'tool') cut = Math.min(cut, at);
  }

  // The current turn's requests always stay, and earlier ones while they are small.
  const asked = [...last.keep, ...[...messages.keys()].slice(last.cut)].filter((at) =>
    isRequest(messages[at] as Message),
  );
  let first = Math.max(0, asked.length - requests);
  const allowed = tokensAt(asked.slice(first)) + room * SHARE.oldRequests;
  while (first > 0 && tokensAt(asked.slice(first - 1)) <= allowed) first--;
  const keep = asked.slice(first).filter((at) => at < cut);

  return { cut, keep, saved: historyTokens(messages.slice(last.cut, cut)) + tokensAt(last.keep) - tokensAt(keep) };
}

/** The largest size at which texts can be capped so that together they fit in `tokens`. */
export function fairShare(texts: readonly string[], tokens: number): number {
  const sizes = texts.map(textTokens);
  let each = tokens;
  while (each > 25 && sizes.reduce((sum, size) => sum + Math.min(size, each), 0) > tokens) each *= 0.8;
  return each;
}

export const fit = (text: string, tokens: number): string => clip(text, charactersIn(text, tokens));

/** Messages as one text of about `tokens`. The longest are shortened first. */
export function recordOf(messages: readonly Message[], tokens: number): string {
  const entries = messages.map((message) => {
    return [
      `${message.role}: ${textOf(message)}`,
      ...callsOf(message).map(({ function: call }) => `${call.name}(${call.arguments})`),
    ].join('\n');
  });
  const each = fairShare(entries, tokens);
  return fit(entries.map((entry) => fit(entry, each)).join('\n\n'), tokens);
}
