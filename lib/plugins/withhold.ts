// Finds what a server refuses in the last turn, by leaving out more and more of it. It is loaded when there may be one.

import {
  type Context,
  callsOf,
  Halt,
  isRequest,
  type Message,
  ModelError,
  type ModelRequest,
  type Next,
  note,
  type Reply,
} from '../core/index.ts';

declare module '../core/events.ts' {
  interface StoredEvents {
    /** What the model is shown in place of the messages that a server refuses, by index. */
    withheld: { messages: Record<number, Message> };
  }
}

export interface Refused {
  standIns?: Record<number, Message>;
  /** The agent's last request ended in a failure. */
  failed?: boolean;
  /** How many of the last requests are this turn's, if earlier ones may be unanswered and this turn has no reply yet. */
  fresh?: number;
  /** How many of the history's last replies are the model's own refusals. */
  declined?: number;
}

/** The whole history goes first, since the last turn may have failed for a reason that has passed. */
export async function withholding(
  request: ModelRequest,
  next: Next<ModelRequest, Reply>,
  ctx: Context<Refused>,
  standIn: string,
): Promise<Reply | Halt> {
  const { fresh = 1, declined = 0, failed } = ctx.own;
  const send = async (messages: readonly Message[]): Promise<{ reply?: Reply | Halt; refusal?: () => Reply }> => {
    try {
      const reply = await next({ ...request, messages });
      return reply instanceof Halt || reply.stopped !== 'refused' ? { reply } : { refusal: () => reply };
    } catch (error) {
      const { cause } = error as Error;
      // With no journal to show that a turn failed, only a content filter's word counts.
      const isMalformed = (cause as ModelError)?.kind === 'bad_request' && (cause as ModelError).status !== 404;
      if (!(cause instanceof ModelError && (cause.kind === 'refused' || (failed && isMalformed)))) throw error;
      return {
        refusal() {
          throw error;
        },
      };
    }
  };

  const { messages } = request;
  const whole = await send(messages);
  if (!whole.refusal) return whole.reply as Reply | Halt;

  const requests = [...messages.keys()].filter((at) => isRequest(messages[at] as Message));
  const end = requests.at(-fresh) ?? 0;
  const replies = [...messages.keys()].filter((at) => messages[at]?.role === 'assistant');
  const lastReply = replies.at(-1 - declined) ?? -1;
  const lastRequest = requests.findLast((at) => at < lastReply) ?? 0;
  const between = (start: number) => [...messages.keys()].slice(Math.max(0, start), end);
  // After a failure: what the server has never accepted, then the reply before that, then all of that reply's turn.
  // Otherwise only what the user has spoken past: each run of messages that ends in a request with no reply between.
  const spokenPast = (withCalls: boolean) =>
    requests.flatMap((request) => {
      const start = (replies.findLast((at) => at < request) ?? -1) + 1;
      return request <= end && start < request
        ? [...messages.keys()].slice(withCalls && messages[start]?.role === 'tool' ? start - 1 : start, request)
        : [];
    });
  const tries = failed
    ? [...new Set([lastReply + 1, Math.max(0, lastReply), lastRequest])].map(between)
    : [false, true].map((withCalls) => [...new Set(spokenPast(withCalls))]);
  for (const indexes of tries.filter(({ length }, at) => length > (tries[at - 1]?.length ?? 0))) {
    const standIns = Object.fromEntries(indexes.map((at) => [at, standInFor(messages[at] as Message, standIn)]));
    ctx.emit({ type: 'retry', reason: 'The server refused the history.', delay: 0 });
    const { reply } = await send(messages.map((message, at) => standIns[at] ?? message));
    if (!reply) continue;
    if (reply instanceof Halt) return reply;
    await ctx.record({ type: 'withheld', messages: standIns });
    const message = `The server refuses an earlier turn, so the model no longer sees ${indexes.length} of its messages.`;
    ctx.emit({ type: 'warning', message });
    return reply;
  }
  return whole.refusal();
}

/** Each message keeps its place and its role, so that calls and results stay paired. */
function standInFor(message: Message, content: string): Message {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.tool_call_id, content };
  if (message.role !== 'assistant') return note(content);
  const tool_calls = callsOf(message).map(({ id, type, function: { name } }) => ({
    id,
    type,
    function: { name, arguments: '{}' },
  }));
  return { role: 'assistant', content, ...(tool_calls.length > 0 && { tool_calls }) };
}
