// The ReAct loop. It remembers nothing itself: each pass reads what to do from the fold of the events so far.

import { runCalls } from './calls.ts';
import { oneHalt, type Place } from './context.ts';
import type { Definition } from './definition.ts';
import { Failure, failed } from './errors.ts';
import type { Ending, Failed, Paused } from './events.ts';
import { replyEvent } from './history.ts';
import { decide, wrap } from './hooks.ts';
import { textOf } from './messages.ts';
import { ModelError, type ModelRequest, type Reply } from './model.ts';
import { Halt } from './plugin.ts';
import type { Scope } from './scope.ts';
import type { Thread } from './thread.ts';
import { messageTokens, requestTokens } from './tokens.ts';

async function loop(thread: Thread, scope: Scope): Promise<Ending> {
  const { agent, state, run } = thread;
  const lastTurn = state.turns + agent.maxSteps;
  while (true) {
    scope.throwIfCancelled();

    // Act: open calls come before anything else.
    if (state.calls.size > 0) {
      if (run.outOfTime) return outOfTime();
      const halt = await runCalls(thread, scope);
      if (halt) return halt.ending;
      continue;
    }

    // Decide: a plain reply is the answer, and anything else needs the model, unless a plugin knows better.
    if (state.inbox.length > 0) thread.stage({ type: 'delivered' });
    const place = { thread, scope, id: `${thread.agentId}/${state.turns}`, halts: [] };
    const { plainReply } = state;
    const step = await decide(place, plainReply ? { type: 'finish', answer: plainReply.text } : { type: 'model' });
    if (state.inbox.length > 0) continue;

    switch (step.type) {
      case 'finish':
        thread.answered = true;
        return { status: 'done', answer: step.answer };
      case 'fail':
        throw new Failure(step.code, step.message);
      case 'note':
        await thread.commit(step);
        break;
      case 'model': {
        if (state.turns >= lastTurn) throw outOfSteps(agent);
        const reply = await wrap('wrapModel', place, requestOf(thread), (request) => callModel(place, request));
        const halt = oneHalt(place.halts, reply);
        if (halt) return halt.ending;
        await thread.commit(replyEvent(reply as Reply, thread.agentId, state, agent.prompts));
      }
    }
  }
}

const outOfTime = (): Paused => ({ status: 'paused', asks: [] });

const outOfSteps = ({ name, maxSteps }: Definition): Failure =>
  new Failure('max_steps', `"${name}" ran out of steps after ${maxSteps} model calls. Resume it, or raise maxSteps.`);

const requestOf = ({ agent, state }: Thread): ModelRequest => ({
  system: [agent.system, ...state.system.map(textOf)].filter(Boolean).join('\n\n'),
  messages: [...state.messages],
  tools: agent.tools.specs,
  origins: state.origins,
});

/** Innermost of the model wrappers, so that every request, a plugin's too, is cancelled, timed and counted alike. */
async function callModel({ thread, scope }: Place, request: ModelRequest): Promise<Reply | Halt> {
  await thread.run.flush();
  scope.throwIfCancelled();
  if (thread.run.outOfTime) return new Halt(outOfTime());
  request.onSend?.(request);
  const emit = thread.run.options.onEvent && !request.aside ? thread.emit.bind(thread) : undefined;
  try {
    const reply = await thread.agent.model(request, { signal: scope.signal, emit });
    if (!reply?.message) throw new TypeError("A model must give { message: { role: 'assistant', content } }.");
    if (reply.usage) thread.stage({ type: 'usage', tokens: reply.usage });
    else thread.stage({ type: 'usage', estimate: requestTokens(request) + messageTokens(reply.message) });
    return reply;
  } catch (error) {
    throw Failure.from(error instanceof ModelError && error.kind === 'refused' ? 'refused' : 'model', error);
  }
}

/** Takes a thread from wherever its events left it to an ending. Starting and resuming are the same. */
export async function runThread(thread: Thread, scope: Scope): Promise<Ending> {
  const { state, parentCall } = thread;
  if (state.ending?.status === 'done') return { status: 'done', answer: state.ending.answer };
  thread.stage({ type: 'agent.started', ...(parentCall && { parentCall }) });

  const fail = (error: unknown): Failed => {
    const lastReply = state.messages.findLast((message) => message.role === 'assistant' && textOf(message));
    return { ...failed(scope.reason ?? error), ...(lastReply && { lastText: textOf(lastReply) }) };
  };
  const place = { thread, scope, id: `${thread.agentId}/in${state.inputs}`, halts: [] };
  const wrapped = async () => wrap('wrapAgent', place, undefined, () => loop(thread, scope).catch(fail));
  const outcome = await wrapped().catch(fail);
  const ending = oneHalt(place.halts, outcome)?.ending ?? (outcome as Ending);

  const { cause, ...stored } = ending as Failed;
  await thread.commit({ type: 'agent.finished', ...stored });
  return ending;
}
