// Running a turn's tool calls. Each gets exactly one result or stays open, and none runs twice.

import { revised, type ValidCall, validate } from './arguments.ts';
import { type Consent, consentTo, guardsFor, judge } from './asks.ts';
import { oneHalt, type Place, PlaceContext } from './context.ts';
import type { CorePrompts } from './definition.ts';
import { Failure, failed, messageOf } from './errors.ts';
import { errorText } from './history.ts';
import { wrap } from './hooks.ts';
import { isThenable, parseExactly, toText } from './json.ts';
import { type Call, Halt, type ToolResult } from './plugin.ts';
import { Scope } from './scope.ts';
import type { OpenCall } from './state.ts';
import type { Thread } from './thread.ts';
import { mustFollow, type Tool } from './tool.ts';

/** Checks the open calls, then starts them in order and runs them side by side. If any halted, gives one halt for all. */
export async function runCalls(thread: Thread, scope: Scope): Promise<Halt | undefined> {
  const open = [...thread.state.calls.values()].filter((call) => call.result === undefined);
  const checked = await Promise.all(open.map((call) => check(thread, call).catch(errorResult)));
  const ordered: { tool: Tool; halt: Promise<Halt | undefined> }[] = [];

  async function settle(call: OpenCall, state: (typeof checked)[number], earlier: typeof ordered) {
    const held = earlier.length > 0 && (await Promise.all(earlier.map(({ halt }) => halt))).some(Boolean);
    const place = { thread, scope, id: call.callId, halts: [] };
    const outcome = 'call' in state ? await wrapped({ ...place, scope: new Scope(scope) }, state, held) : state;
    if (outcome instanceof Halt) return outcome;
    await finish(thread, call, outcome);
  }

  const halts = await Promise.all(
    open.map((call, index) => {
      const tool = thread.agent.tools.byName.get(call.toolCall.function.name)?.tool;
      const shares = tool?.reads || tool?.writes;
      const earlier = shares ? ordered.filter((other) => mustFollow(tool, other.tool)) : [];
      const halt = settle(call, checked[index] as Consent, earlier);
      if (shares) ordered.push({ tool, halt });
      return halt;
    }),
  );
  scope.throwIfCancelled();
  return oneHalt(halts.filter((halt) => !!halt));
}

/** Throws what the model should be told, if the call must not run. */
async function check(thread: Thread, open: OpenCall): Promise<Consent | Halt> {
  const { prompts, tools } = thread.agent;
  const { toolCall, fault, progress, asks } = open;
  const { name } = toolCall.function;
  if (fault) throw new Error(fault);
  if (progress === 'started' && !tools.byName.get(name)?.tool.replayable) throw new Error(prompts.interrupted);
  // The core applies answers, so that they hold even in a process that lacks the plugin that asked.
  for (const { answer } of asks)
    if (answer?.decision === 'reject') throw new Error(prompts.rejected(answer.message ?? ''));
  const waiting = asks.flatMap(({ ask, answer }) => (answer ? [] : ask));
  if (waiting.length) return new Halt({ status: 'paused', asks: waiting });
  const call = await validate(thread.agent, name, parseExactly(toolCall.function.arguments));
  return asks.length ? consentTo(thread, open, call) : { call, grants: [], guards: [] };
}

/**
 * Whatever goes wrong with a call is its result. Only a pause, a cancellation or a `Failure` leaves it open.
 * A call that is `held` behind one that halted meets the hooks, so that a person gets all the asks at once, but never runs.
 */
async function wrapped(outside: Place, consent: Consent, held: boolean): Promise<ToolResult | Halt> {
  const place = { ...outside, consent };
  const forms = [consent.call];
  const formOf = (call: Call) => forms.findLast(({ args }) => args === call.args) as ValidCall;

  /** What a hook passes on is validated before the next one sees it. */
  const recheck = (changed: Call, given: Call, next: (call: Call) => Promise<ToolResult | Halt>) =>
    revised(place.thread.agent, formOf(given), changed).then((valid) => {
      forms.push(valid);
      return next({ name: valid.name, args: valid.args });
    }, errorResult);

  const innermost = (call: Call): Promise<ToolResult | Halt> => {
    const valid = formOf(call);
    const intact = call.name === valid.name && JSON.stringify(call.args) === valid.json;
    return intact ? execute(place, valid, held) : recheck(call, call, innermost);
  };

  try {
    const { name, args } = consent.call;
    const result = await wrap('wrapTool', place, { name, args }, innermost, recheck);
    if (result instanceof Halt || typeof result.content === 'string') return oneHalt(place.halts, result) ?? result;
    throw new Failure('plugin', 'A wrapTool hook must return { content }, with a text.');
  } catch (cause) {
    if (place.scope.reason || cause instanceof Failure) return new Halt(failed(cause));
    return oneHalt(place.halts) ?? errorResult(cause);
  } finally {
    place.scope.close();
  }
}

function finish(thread: Thread, { callId, toolCall, asks }: OpenCall, result: ToolResult): Promise<void> {
  const { prompts } = thread.agent;
  const { name } = toolCall.function;
  let content = result.content.trim() ? result.content : prompts.emptyResult;
  const edit = asks.findLast(({ answer }) => answer?.decision === 'edit')?.answer;
  if (edit?.decision === 'edit') content += `\n\n${prompts.edited(JSON.stringify(edit.args))}`;
  return thread.commit({ type: 'tool.finished', callId, name, content, ...(result.isError && { isError: true }) });
}

/** Innermost of the tool wrappers: the marker is written after any approval, and before the effect. */
async function execute(
  place: Place & { consent: Consent },
  call: ValidCall,
  held: boolean,
): Promise<ToolResult | Halt> {
  const { thread, id, halts } = place;
  const { prompts, toolTimeout } = thread.agent;
  const { name, args, value, registered } = call;
  for (const guard of guardsFor(place.consent, call)) if (!halts.length) await judge(place, guard, call);
  if (held && !halts.length) halts.push(new Halt({ status: 'paused', asks: [] }));
  if (halts.length) return oneHalt(halts) as Halt;

  const scope = new Scope(place.scope);
  let outcome: ToolResult | Halt;
  try {
    scope.throwIfCancelled();
    await thread.commit({ type: 'tool.started', callId: id, name, args });
    scope.throwIfCancelled();

    const { tool, owner } = registered;
    const timeout = tool.timeout ?? toolTimeout;
    let output = tool.run(value, new PlaceContext({ ...place, scope, inTool: true }, owner, call));
    if (isThenable(output)) output = await scope.within(output, timeout, prompts.timedOut);
    outcome = output instanceof Halt ? output : resultOf(output, prompts);
  } catch (cause) {
    place.scope.throwIfCancelled();
    if (cause instanceof Failure) throw cause;
    outcome = errorResult(cause);
  } finally {
    scope.close();
  }
  const halt = oneHalt(halts, outcome);
  if (halt) thread.stage({ type: 'tool.halted', callId: id });
  return halt ?? outcome;
}

/** A result that cannot be written down is no error, since an error would invite the model to repeat the effect. */
function resultOf(output: unknown, prompts: CorePrompts): ToolResult {
  try {
    return { content: toText(output) };
  } catch (cause) {
    return { content: prompts.unshowable(messageOf(cause)), cause };
  }
}

const errorResult = (cause: unknown): ToolResult => ({ content: errorText(messageOf(cause)), isError: true, cause });
