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

  const suspects = failed ? lastTurn(messages, fresh, declined) : unanswered(messages);
  for (const indexes of suspects.filter(({ length }, at) => length > (suspects[at - 1]?.length ?? 0))) {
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

const indexesOf = (messages: readonly Message[], test: (message: Message) => boolean): number[] =>
  messages.flatMap((message, at) => (test(message) ? at : []));
const isReply = ({ role }: Message): boolean => role === 'assistant';
const range = (start: number, end: number): number[] => Array.from({ length: end - start }, (_, at) => start + at);

/** After a failure: what the server has never accepted; then with the reply before that; then with all of that reply's turn. */
function lastTurn(messages: readonly Message[], fresh: number, declined: number): number[][] {
  const requests = indexesOf(messages, isRequest);
  const reply = indexesOf(messages, isReply).at(-1 - declined) ?? -1;
  const starts = [reply + 1, Math.max(0, reply), requests.findLast((at) => at < reply) ?? 0];
  return starts.map((start) => range(start, requests.at(-fresh) ?? 0));
}

/** In a history from the caller: the messages that the user spoke past with no reply; then with the calls that led to them. */
function unanswered(messages: readonly Message[]): number[][] {
  const replies = indexesOf(messages, isReply);
  const gaps = indexesOf(messages, isRequest).map((end) => range((replies.findLast((at) => at < end) ?? -1) + 1, end));
  const calls = gaps.flatMap(([first = -1]) => (messages[first]?.role === 'tool' ? first - 1 : []));
  return [[...new Set(gaps.flat())], [...new Set([...gaps.flat(), ...calls])]];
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
