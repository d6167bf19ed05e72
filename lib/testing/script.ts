// Chooses the reply to each request, and remembers which replies nobody asked for.

import { checkReply, kindOf } from './check.ts';
import { promptOf, quote, type RequestBody, stepOf, type Turn } from './conversation.ts';
import type { Received } from './listen.ts';
import { isFault, type Reply } from './reply.ts';

export interface RequestContext {
  /** The first user message. */
  prompt: string;
  /** How many times the model has already spoken in this conversation. */
  step: number;
  /** The conversation, in the same form for both APIs. */
  turns: Turn[];
}

/** Returning nothing makes the request an unexpected one. */
export type Replier = (request: RequestBody, context: RequestContext) => Reply | undefined | Promise<Reply | undefined>;
type Sequence = readonly (Reply | Replier)[];

/** A list, served in order of arrival; a function; or either for each conversation, keyed by text in its prompt. */
export type Replies = Sequence | Replier | { readonly [textInPrompt: string]: Sequence | Replier };

export interface Script {
  /** Throws if the request is unexpected. */
  next(request: RequestBody, turns: Turn[], received: Received): Reply | Promise<Reply>;
  unused(): string[];
}

function functionScript(replier: Replier) {
  return {
    async next(request: RequestBody, turns: Turn[]) {
      const reply = await replier(request, { prompt: promptOf(turns), step: stepOf(turns), turns });
      if (reply === undefined) throw new Error('The reply function returned nothing.');
      checkReply(reply, 'The reply');
      return reply;
    },
    unused: (): string[] => [],
  };
}

function slotsOf(replies: Sequence, where: string) {
  if (!Array.isArray(replies))
    throw new TypeError(`${where} must be a list of replies or a function, not ${quote(replies)}.`);
  const slots = (replies as Sequence).map((reply, index) => {
    if (typeof reply !== 'function') checkReply(reply, `${where}[${index}]`);
    return { reply, name: `${where}[${index}]`, used: false };
  });
  return {
    slots,
    use(slot: (typeof slots)[number], request: RequestBody, turns: Turn[]) {
      slot.used = true;
      return typeof slot.reply === 'function' ? functionScript(slot.reply).next(request, turns) : slot.reply;
    },
    unused: () =>
      slots.filter((slot) => !slot.used).map((slot) => `${slot.name} was never requested: ${quote(slot.reply)}`),
  };
}

function listScript(replies: Sequence): Script {
  const { slots, use, unused } = slotsOf(replies, 'replies');
  let served = 0;
  return {
    next(request, turns) {
      const slot = slots[served++];
      if (!slot) throw new Error(`This is request ${served}, and the script ends after ${slots.length}.`);
      return use(slot, request, turns);
    },
    unused,
  };
}

/** Faults and empty replies add nothing to a history, so the client's next request is still at the same step. */
function advances(reply: Reply | Replier): boolean {
  if (typeof reply === 'function') return true;
  const { text, calls, refusal, body, chunks } = reply;
  return !isFault(reply) && Boolean(text?.trim() || calls?.length || refusal || body || chunks);
}

/** The step is read from the history, not counted here, so retries, resumed runs and repeated runs all line up. */
function conversationScript(replies: Sequence, where: string): Script {
  const { slots, use, unused } = slotsOf(replies, where);
  const steps: { tries: typeof slots; served: number }[] = [];
  let stepIsOver = true;
  for (const slot of slots) {
    if (stepIsOver) steps.push({ tries: [], served: 0 });
    steps.at(-1)?.tries.push(slot);
    stepIsOver = advances(slot.reply);
  }
  return {
    next(request, turns) {
      const step = steps[stepOf(turns)];
      const slot = step?.tries[step.served++ % step.tries.length];
      if (!slot) throw new Error(`This is step ${stepOf(turns) + 1} of ${where}, which ends after ${steps.length}.`);
      return use(slot, request, turns);
    },
    unused,
  };
}

function routedScript(replies: Record<string, Sequence | Replier>): Script {
  const routes = Object.entries(replies).map(([key, route]) => ({
    key,
    script: typeof route === 'function' ? functionScript(route) : conversationScript(route, `replies[${quote(key)}]`),
  }));
  return {
    next(request, turns, received) {
      // The earliest match wins, then the longest: a parent's prompt often goes on to mention its children's tasks.
      const prompt = promptOf(turns);
      const matches = routes.filter(({ key }) => key !== '*' && prompt.includes(key));
      matches.sort((a, b) => prompt.indexOf(a.key) - prompt.indexOf(b.key) || b.key.length - a.key.length);
      const route = matches[0] ?? routes.find(({ key }) => key === '*');
      if (!route) throw new Error(`Its first user message contains none of ${quote(Object.keys(replies), 600)}.`);
      return route.script.next(request, turns, received);
    },
    unused: () => routes.flatMap(({ script }) => script.unused()),
  };
}

export function scriptOf(replies: Replies): Script {
  if (typeof replies === 'function') return functionScript(replies);
  if (kindOf(replies) === 'object') return routedScript(replies as Record<string, Sequence | Replier>);
  return listScript(replies as Sequence);
}
