// Cuts a history until its request gets a whole reply. It is loaded when a history first nears its window.

import { type Context, Failure, Halt, type ModelRequest, type Next, type Reply } from '../../core/index.ts';
import { historyTokens, requestTokens } from '../text.ts';
import { type Compacted, type Job, shorten } from './shorten.ts';
import { noticeTrimming } from './trimming.ts';

/** One request. A reply is in `doubt` if it stopped early, or if the server counted less than was `sent`. */
export interface Attempt {
  reply?: Reply | Halt;
  doubt?: { asked: ModelRequest; sent: ModelRequest; before: number | undefined };
  overflow?: Failure;
}

interface Recovery extends Pick<Job, 'prompts' | 'viewOf' | 'preview'> {
  request: ModelRequest;
  /** In tokens, as they stand now: the window, and the request as the model would see it. */
  window(): number;
  size(): number;
  send(): Promise<Attempt>;
}

const MAX_ATTEMPTS = 8;

/** With no `first` attempt, the request was too near a known window to be sent. */
export async function recover(
  first: Attempt | undefined,
  { request, window, size, send, ...job }: Recovery,
  next: Next<ModelRequest, Reply>,
  ctx: Context<Compacted>,
): Promise<Reply | Halt> {
  const { messages } = request;

  /** Gives whether it made the view smaller. */
  function cut(overflows: number): Promise<boolean | Halt> {
    const limit =
      requestTokens({ ...request, messages: job.viewOf(messages, ctx.own) }) * Math.min(1, window() / size());
    // In the units of the estimate. Each further overflow halves it.
    const room = (limit - requestTokens({ ...request, messages: [] })) / 2 ** Math.max(0, overflows - 1);
    return shorten({ ...job, messages, room, overflowed: overflows > 0 }, next, ctx);
  }

  let attempt = first;
  let trouble: Pick<Failure, 'message' | 'cause'> | undefined;
  let cutOff: Reply | undefined;
  for (let overflows = 0; overflows < MAX_ATTEMPTS; overflows++) {
    if (overflows || !first) {
      const smaller = await cut(overflows).catch(asOverflow);
      if (smaller instanceof Halt) return smaller;
      if (trouble && !smaller) break;
      if (trouble && !trouble.cause) ctx.emit({ type: 'retry', reason: trouble.message, delay: 0 });
      attempt = smaller instanceof Failure ? { overflow: smaller } : await send();
    }
    const { reply, doubt, overflow } = attempt as Attempt;
    [trouble, cutOff] = [overflow, undefined];
    if (!reply) continue;
    if (!doubt || reply instanceof Halt) return reply;

    const { asked, sent, before } = doubt;
    if (reply.stopped === 'truncated' && fillsWindow(sent, reply, window())) cutOff = reply;
    // If an inner hook prunes the history, its count may fall from one request to the next.
    const isPruned = historyTokens(sent.messages) < historyTokens(asked.messages);
    const message = cutOff
      ? 'The reply filled the context window.'
      : await noticeTrimming(sent, reply, isPruned ? undefined : before, ctx);
    if (!message) return reply;
    trouble = { message };
  }
  if (cutOff) return cutOff;
  const wayOut = 'Summarising could not make it fit. Shorten the input, lower max_tokens, or use a larger window.';
  throw new Failure('model', `${trouble?.message} ${wayOut}`, { cause: trouble?.cause });
}

/** The request for a summary can overflow too. */
function asOverflow(error: unknown): Failure {
  if (error instanceof Failure && (error.cause as { kind?: string })?.kind === 'overflow') return error;
  throw error;
}

const fillsWindow = (sent: ModelRequest, { usage, message }: Reply, window: number): boolean =>
  usage
    ? usage.inputTokens + usage.outputTokens >= window * 0.95
    : requestTokens(sent) + historyTokens([message]) >= window * 0.8;
