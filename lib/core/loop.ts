// The ReAct loop. It keeps no state but a step count: each pass reads what to do from the fold of the events so far.

import { runCalls } from './calls.ts';
import { Failure } from './errors.ts';
import type { Ending, Failed, Paused } from './events.ts';
import { replyEvent } from './history.ts';
import { decide, type Place, wrap } from './hooks.ts';
import { textOf } from './messages.ts';
import { ModelError, type ModelRequest, type Reply } from './model.ts';
import { Halt } from './plugin.ts';
import type { Scope } from './scope.ts';
import type { Thread } from './thread.ts';
import { messageTokens, requestTokens } from './tokens.ts';

const outOfTime = (): Paused => ({ status: 'paused', asks: [] });

async function loop(thread: Thread, scope: Scope): Promise<Ending> {
  const { agent, state, run } = thread;
  let steps = 0;
  while (true) {
    scope.throwIfCancelled();

    if (state.calls.size > 0) {
      if (run.outOfTime) return outOfTime();
      const halt = await runCalls(thread, scope);
      if (halt) return halt.ending;
      continue;
    }

    if (state.inbox.length > 0) thread.stage({ type: 'delivered' });
    const place = { thread, scope, id: `${thread.agentId}/${state.turns}` };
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
        if (++steps > agent.maxSteps) {
          const wayOut = 'Resume the run, or raise maxSteps.';
          throw new Failure(
            'max_steps',
            `"${agent.name}" ran out of steps after ${agent.maxSteps} model calls. ${wayOut}`,
          );
        }
        const { messages, origins } = state;
        const system = [agent.system, ...state.system.map(textOf)].filter(Boolean).join('\n\n');
        const request = { system, messages: [...messages], tools: agent.tools.specs, origins };
        const reply = await wrap('wrapModel', place, request, (final: ModelRequest) => callModel(place, final));
        if (reply instanceof Halt) return reply.ending;
        await thread.commit(replyEvent(reply, thread.agentId, state, agent.prompts));
      }
    }
  }
}

/** Innermost of the model wrappers, so that every request, a plugin's too, is cancelled, timed and counted alike. */
async function callModel({ thread, scope }: Place, request: ModelRequest): Promise<Reply | Halt> {
  await thread.run.flush();
  scope.throwIfCancelled();
  if (thread.run.outOfTime) return new Halt(outOfTime());
  const emit = thread.run.options.onEvent && !request.aside ? thread.emit.bind(thread) : undefined;
  try {
    const reply = await thread.agent.model(request, { signal: scope.signal, emit });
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
  const place = { thread, scope, id: `${thread.agentId}/in${state.inputs}` };
  const wrapped = async () => wrap('wrapAgent', place, undefined, () => loop(thread, scope).catch(fail));
  const outcome = await wrapped().catch(fail);
  const ending = outcome instanceof Halt ? outcome.ending : outcome;

  const { cause, ...stored } = ending as Failed;
  await thread.commit({ type: 'agent.finished', ...stored });
  return ending;
}

export function failed(error: unknown): Failed {
  const { code, message, cause } = Failure.from('plugin', error, 'A plugin threw: ');
  return { status: 'failed', code, message, cause };
}
