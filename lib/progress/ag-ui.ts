// One AG-UI request as one run. The journal is the record of the thread; the client's copy is brought into line with it.

import {
  type AgentEvent,
  type Ask,
  checkOptions,
  Failure,
  type Journal,
  type Loop,
  messageOf,
  type RunError,
  type RunOptions,
} from '../core/index.ts';
import { RESPONSE_SCHEMA, type RunInput, readInput } from './ag-ui-input.ts';
import { type AgUiEvent, Transcript } from './transcript.ts';

export interface AgUiOptions extends RunOptions {
  /** The journal of the request's thread. */
  journal: Journal;
}

/** Proxies drop a connection that is silent for a minute, and a tool may take longer. */
const KEEP_ALIVE_MS = 15_000;

/** Answers the JSON body of an AG-UI request with an event stream, or with a 400. Cancelling the stream aborts the run. */
export function agUiResponse(agent: Loop, body: unknown, options: AgUiOptions): Response {
  checkOptions('agUiResponse', options, {
    journal: 'object',
    signal: 'object',
    onEvent: 'function',
    stopAt: 'number|object',
  });
  if (!options.journal) throw new TypeError("agUiResponse needs the journal of the request's thread.");
  let input: RunInput;
  try {
    input = readInput(body);
  } catch (error) {
    return Response.json({ error: (error as Error).message }, { status: 400 });
  }

  const left = new AbortController();
  const signal = options.signal ? AbortSignal.any([left.signal, options.signal]) : left.signal;
  const encoder = new TextEncoder();
  let ended: Promise<void>;
  // What a slow reader has not asked for waits as one text. A long queue of chunks takes quadratic time to drain.
  let unsent = '';
  function flush(controller: ReadableStreamDefaultController<Uint8Array>): void {
    const text = unsent;
    unsent = '';
    if (text && !left.signal.aborted) controller.enqueue(encoder.encode(text));
  }
  const stream = new ReadableStream<Uint8Array>({
    start(controller) {
      function write(frame: string): void {
        unsent += `${frame}\n\n`;
        if (controller.desiredSize === 1) flush(controller);
      }
      const keepAlive = setInterval(write, KEEP_ALIVE_MS, ':');
      const send = (event: AgUiEvent) => write(`data: ${JSON.stringify(event)}`);
      ended = serve(agent, input, { ...options, signal }, send).then(() => {
        clearInterval(keepAlive);
        flush(controller);
        if (!left.signal.aborted) controller.close();
      });
    },
    pull: flush,
    cancel() {
      left.abort(new Error('the client left'));
      return ended;
    },
  });
  const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
  return new Response(stream, { headers });
}

/** Never rejects: a failure is the last event. */
async function serve(agent: Loop, input: RunInput, options: AgUiOptions, send: (event: AgUiEvent) => void) {
  const { threadId, runId, answers } = input;
  const transcript = new Transcript();
  const tokens = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 };
  const sendState = () => send({ type: 'STATE_SNAPSHOT', snapshot: { ...input.state, ...transcript.state } });
  const finish = (outcome: object, result?: unknown) =>
    send({ type: 'RUN_FINISHED', threadId, runId, outcome, result, usage: [tokens] });

  function onEvent(event: AgentEvent) {
    transcript.fold(event);
    if (event.type === 'usage' && event.tokens) {
      tokens.inputTokens += event.tokens.inputTokens;
      tokens.outputTokens += event.tokens.outputTokens;
      tokens.cachedInputTokens += event.tokens.cachedTokens ?? 0;
    }
    return options.onEvent?.(event);
  }

  const interruptOf = ({ id, tool }: Ask) => ({
    id,
    reason: 'tool_call',
    toolCallId: id,
    subagentRunId: transcript.callers.get(id),
    message: `Allow ${tool}?`,
    responseSchema: RESPONSE_SCHEMA,
  });

  send({ type: 'RUN_STARTED', threadId, runId, protocolVersion: '1.0' });
  try {
    const past = await options.journal.read().catch((cause) => {
      throw new Failure('journal', `The journal could not be read. ${messageOf(cause)}`, { cause });
    });
    for (const event of past) transcript.fold(event);
    transcript.send = send;
    sendState();

    const fresh = newMessages(input, transcript);
    const answering = Object.keys(answers).length > 0;
    if (fresh.length && answering) throw new Failure('config', 'Send either resume or a new message, not both.');
    if (!fresh.length && !answering && !past.length) return finish({ type: 'success' });
    // A new message brings its own snapshot once it is stored. Until then the client keeps it, and can try again.
    if (!fresh.length) transcript.snapshot();
    const result = await (fresh.length
      ? agent.run(fresh, { ...options, onEvent })
      : agent.resume({ ...options, onEvent, answers }));

    transcript.close();
    if (result.status === 'done') return finish({ type: 'success' }, result.output ?? result.answer);
    if (!result.asks.length) return finish({ type: 'cancelled' });
    sendState();
    transcript.snapshot();
    finish({ type: 'interrupt', interrupts: result.asks.map(interruptOf) });
  } catch (error) {
    const { code, message } = error as RunError;
    transcript.close();
    if (code === 'aborted') finish({ type: 'cancelled' });
    else send({ type: 'RUN_ERROR', code, message, usage: [tokens] });
  }
}

/** The user messages that end the client's list and are not in the journal. An empty journal takes the whole list. */
function newMessages({ messages }: RunInput, transcript: Transcript) {
  const known = new Set<unknown>(transcript.messages.map(({ id }) => id));
  const firstNew = messages.findLastIndex(({ id, message }) => known.has(id) || message.role !== 'user') + 1;
  return messages.slice(known.size || firstNew === messages.length ? firstNew : 0).map(({ message }) => message);
}
