// Running a turn's tool calls. Each gets exactly one result or stays open, and none runs twice.

import { type Place, PlaceContext } from './context.ts';
import type { CorePrompts } from './definition.ts';
import { Failure, failed, messageOf } from './errors.ts';
import type { Args } from './events.ts';
import { errorText } from './history.ts';
import { wrap } from './hooks.ts';
import { parseExactly, toText } from './json.ts';
import { type Call, Halt, type ToolResult } from './plugin.ts';
import { Scope } from './scope.ts';
import type { OpenCall } from './state.ts';
import type { Thread } from './thread.ts';
import type { Registered } from './tool.ts';

/** A call that passed its schema. `value` is what the tool gets, and `json` shows whether a wrapper has changed `args`. */
interface ValidCall extends Call {
  readonly registered: Registered;
  readonly value: unknown;
  readonly json: string;
}

/** Checks the open calls, then starts them in order and runs them side by side. If any halted, gives one halt for all. */
export async function runCalls(thread: Thread, scope: Scope): Promise<Halt | undefined> {
  const open = [...thread.state.calls.values()].filter((call) => call.result === undefined);
  const checked = await Promise.all(open.map((call) => check(thread, call).catch(errorResult)));
  const outcomes = await Promise.all(
    checked.map(async (call, i) => {
      const { callId } = open[i] as OpenCall;
      const outcome =
        'registered' in call ? await wrapped({ thread, scope: new Scope(scope), id: callId }, call) : call;
      return outcome instanceof Halt ? outcome : finish(thread, open[i] as OpenCall, outcome);
    }),
  );
  scope.throwIfCancelled();

  const halts = outcomes.filter((outcome) => outcome instanceof Halt);
  if (!halts.length) return;
  const asks = halts.flatMap(({ ending }) => (ending.status === 'paused' ? ending.asks : []));
  return halts.find(({ ending }) => ending.status === 'failed') ?? new Halt({ status: 'paused', asks });
}

/** Throws what the model should be told, if the call must not run. */
async function check(
  thread: Thread,
  { toolCall, fault, progress, asks, answer, edited }: OpenCall,
): Promise<ValidCall | Halt> {
  const { prompts, tools } = thread.agent;
  const { name } = toolCall.function;
  if (fault) throw new Error(fault);
  if (progress === 'started' && !tools.byName.get(name)?.tool.replayable) throw new Error(prompts.interrupted);
  // The core applies answers, so that they hold even in a process that lacks the plugin that asked.
  if (asks && !answer) return new Halt({ status: 'paused', asks: asks.slice(-1) });
  if (answer?.decision === 'reject') throw new Error(prompts.rejected(answer.message ?? ''));
  return await validate(thread, { name, args: edited ?? parseExactly(toolCall.function.arguments) });
}

async function validate({ agent }: Thread, { name, args }: Call): Promise<ValidCall> {
  const registered = agent.tools.byName.get(name);
  if (!registered) throw new Error(agent.prompts.unknownTool(name, [...agent.tools.byName.keys()]));
  const verdict = await registered.schema.check(args);
  if (verdict.problem !== undefined) throw new Error(agent.prompts.invalidArguments(verdict.problem));
  return { name, args: verdict.data as Args, registered, value: verdict.value, json: JSON.stringify(verdict.data) };
}

/** Whatever goes wrong with a call is its result. Only a cancellation or a `Failure` halts, and leaves it open. */
async function wrapped(place: Place, valid: ValidCall): Promise<ToolResult | Halt> {
  const { name, args } = valid;
  try {
    const result = await wrap('wrapTool', place, { name, args }, (call: Call) => execute(place, call, valid));
    if (result instanceof Halt || typeof result.content === 'string') return result;
    throw new Failure('plugin', 'A wrapTool hook must return { content }, with a text.');
  } catch (cause) {
    return place.scope.reason || cause instanceof Failure ? new Halt(failed(cause)) : errorResult(cause);
  } finally {
    place.scope.close();
  }
}

function finish(thread: Thread, { callId, toolCall, edited }: OpenCall, result: ToolResult): Promise<void> {
  const { prompts } = thread.agent;
  const { name } = toolCall.function;
  let content = result.content.trim() ? result.content : prompts.emptyResult;
  if (edited) content += `\n\n${prompts.edited(JSON.stringify(edited))}`;
  return thread.commit({ type: 'tool.finished', callId, name, content, ...(result.isError && { isError: true }) });
}

/** setTimeout fires at once for anything longer. */
const MAX_TIMEOUT = 2 ** 31 - 1;

/** Innermost of the tool wrappers: the marker is written after any approval, and before the effect. */
async function execute({ thread, scope: parent, id }: Place, call: Call, valid: ValidCall): Promise<ToolResult | Halt> {
  const { agent } = thread;
  const scope = new Scope(parent);
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    const unchanged = call.name === valid.name && JSON.stringify(call.args) === valid.json;
    const { name, args, value, registered } = unchanged ? valid : await validate(thread, call);
    scope.throwIfCancelled();
    await thread.commit({ type: 'tool.started', callId: id, name, args });
    scope.throwIfCancelled();

    const { tool, owner } = registered;
    let output = tool.run(value, new PlaceContext({ thread, scope, id, inTool: true }, owner, call));
    if (isThenable(output)) {
      const timeout = tool.timeout ?? agent.toolTimeout;
      const expire = () => scope.cancel(new Error(agent.prompts.timedOut(timeout / 1000)));
      if (timeout <= MAX_TIMEOUT) timer = setTimeout(expire, timeout);
      output = await (timer ? scope.race(output) : output);
    }
    if (!(output instanceof Halt)) return resultOf(output, agent.prompts);
    thread.stage({ type: 'tool.halted', callId: id });
    return output;
  } catch (cause) {
    parent.throwIfCancelled();
    if (cause instanceof Failure) throw cause;
    return errorResult(cause);
  } finally {
    clearTimeout(timer);
    scope.close();
  }
}

/** A result that cannot be written down is no error, since an error would invite the model to repeat the effect. */
function resultOf(output: unknown, prompts: CorePrompts): ToolResult {
  try {
    return { content: toText(output) };
  } catch (cause) {
    return { content: prompts.unshowable(messageOf(cause)), cause };
  }
}

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

const errorResult = (cause: unknown): ToolResult => ({ content: errorText(messageOf(cause)), isError: true, cause });
