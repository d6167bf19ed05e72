// The ReAct loop. It remembers nothing itself: each pass reads what to do from the fold of the events so far.

import { replyEvent, runCalls } from './calls.ts';
import { coded, type Ending, type Failed, failed, type Paused } from './events.ts';
import { decide, halt, type Place, stopOf, type Thread, wrap } from './hooks.ts';
import { ModelError, type ModelRequest, type Reply, textOf } from './model.ts';
import type { Definition, Halt, Step } from './plugin.ts';
import type { Scope } from './scope.ts';
import type { State } from './state.ts';

async function loop(thread: Thread, scope: Scope): Promise<Ending> {
  const { agent, state, run } = thread;
  const lastTurn = state.turns + agent.maxSteps;
  while (true) {
    scope.throwIfCancelled();

    // Act: open calls come before anything else.
    if (state.calls.size > 0) {
      const stop = run.isLate() ? OUT_OF_TIME : await runCalls(thread, scope);
      if (stop) return stop;
      continue;
    }

    // Decide: a plain reply is the answer, and anything else needs the model, unless a plugin knows better.
    if (state.inbox.length > 0) thread.stage({ type: 'delivered' });
    const place = { thread, scope, id: `${thread.agentId}/${state.turns}`, stops: [] };
    const step = await decide(place, defaultStep(state));
    if (state.inbox.length > 0) continue;

    switch (step.type) {
      case 'finish':
        thread.isFinishing = true;
        return { status: 'done', answer: step.answer };
      case 'fail':
        return { status: 'failed', code: step.code, message: step.message };
      case 'note':
        await thread.commit(step);
        break;
      case 'model': {
        if (state.turns >= lastTurn) return outOfSteps(agent);
        const reply = await wrap('wrapModel', place, requestOf(thread), (request) => callModel(place, request));
        const stop = stopOf(place, reply);
        if (stop) return stop;
        await thread.commit(replyEvent(reply as Reply, thread));
      }
    }
  }
}

/** A reply that was cut off, refused or empty is no answer. */
function defaultStep({ plainReply }: State): Step {
  if (!plainReply) return { type: 'model' };
  const { text, stopped } = plainReply;
  if (!stopped && text.trim()) return { type: 'finish', answer: text };
  const reasons = {
    truncated: "The model's output limit cut off its reply. Raise max_tokens in the model's body, or ask for less.",
    refused: `The model refused (${text.slice(0, 500) || 'a content filter stopped it'}). Rephrase the request.`,
  };
  return {
    type: 'fail',
    code: stopped ?? 'no_answer',
    message: stopped ? reasons[stopped] : 'The model gave no answer.',
  };
}

const OUT_OF_TIME: Paused = { status: 'paused', asks: [] };

const outOfSteps = ({ name, maxSteps }: Definition): Failed => ({
  status: 'failed',
  code: 'max_steps',
  message: `"${name}" ran out of steps after ${maxSteps} model calls. Resume it, or raise maxSteps.`,
});

const requestOf = ({ agent, state }: Thread): ModelRequest => ({
  system: [agent.system, ...state.system.map(textOf)].filter(Boolean).join('\n\n'),
  messages: [...state.messages],
  tools: agent.tools.specs,
  origins: state.origins,
});

/** Innermost of the model wrappers, so that every request, a plugin's too, is cancelled, timed and counted alike. */
async function callModel(place: Place, request: ModelRequest): Promise<Reply | Halt> {
  const { thread, scope } = place;
  const { run } = thread;
  await run.flush();
  scope.throwIfCancelled();
  if (run.isLate()) return halt(place, OUT_OF_TIME);
  request.onSend?.(request);
  const emit = run.isHeard && !request.aside ? thread.emit : undefined;
  try {
    const reply = await thread.agent.model(request, { signal: scope.signal, emit });
    if (!reply?.message) throw new TypeError("A model must give { message: { role: 'assistant', content } }.");
    thread.stage({
      type: 'usage',
      ...(reply.usage ? { tokens: reply.usage } : { estimate: run.estimate(request, reply) }),
    });
    return reply;
  } catch (error) {
    throw coded(error instanceof ModelError && error.kind === 'refused' ? 'refused' : 'model', error);
  }
}

/** Takes a thread from wherever its events left it to an ending. Starting and resuming are the same. */
export async function runThread(thread: Thread, scope: Scope): Promise<Ending> {
  const { state, parentCall } = thread;
  if (state.ending?.status === 'done') return { status: 'done', answer: state.ending.answer };
  thread.stage({ type: 'agent.started', ...(parentCall && { parentCall }) });

  const withLastText = (ending: Ending): Ending => {
    const last =
      ending.status === 'failed' && state.messages.findLast((said) => said.role === 'assistant' && textOf(said));
    return last ? { ...(ending as Failed), lastText: textOf(last) } : ending;
  };
  const fail = (error: unknown) => withLastText(failed(scope.reason ?? error));
  const place = { thread, scope, id: `${thread.agentId}/in${state.inputs}`, stops: [] };
  const wrapped = async () => wrap('wrapAgent', place, undefined, () => loop(thread, scope).then(withLastText, fail));
  const outcome = await wrapped().catch(fail);
  const ending = stopOf(place, outcome) ?? (outcome as Ending);

  const { cause, ...stored } = ending as Failed;
  await thread.commit({ type: 'agent.finished', ...stored });
  return ending;
}
