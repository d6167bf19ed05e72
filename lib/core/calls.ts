// Running a turn's tool calls. Each gets exactly one result or stays open, and none runs twice.

import { messageOf } from './errors.ts';
import type { Args } from './events.ts';
import { errorText } from './history.ts';
import { type Place, PlaceContext, wrap } from './hooks.ts';
import { toText } from './json.ts';
import { type Call, Halt, type ToolResult } from './plugin.ts';
import { Scope } from './scope.ts';
import type { OpenCall } from './state.ts';
import type { Thread } from './thread.ts';
import type { Registered } from './tool.ts';

/** Runs the open calls side by side. If any halted, gives one halt for them all. */
export async function runCalls(thread: Thread, scope: Scope): Promise<Halt | undefined> {
  const open = [...thread.state.calls.values()].filter((call) => call.result === undefined);
  const halts = (await Promise.all(open.map((call) => settle(thread, scope, call)))).filter((halt) => !!halt);
  scope.throwIfCancelled();
  if (!halts.length) return;
  const asks = halts.flatMap(({ ending }) => (ending.status === 'paused' ? ending.asks : []));
  return halts.find(({ ending }) => ending.status === 'failed') ?? new Halt({ status: 'paused', asks });
}

/** Commits one call's result. Whatever goes wrong with a call is a result, unless the run itself was cancelled. */
async function settle(thread: Thread, parent: Scope, open: OpenCall): Promise<Halt | undefined> {
  const { callId, edited } = open;
  const { prompts } = thread.agent;
  const scope = new Scope(parent);
  const result = await attempt({ thread, scope, id: callId }, open).catch(
    (cause) => !scope.reason && errorResult(cause),
  );
  scope.close();
  if (!result || result instanceof Halt) return result || undefined;

  let content = result.content.trim() ? result.content : prompts.emptyResult;
  if (edited) content += `\n\n${prompts.edited(JSON.stringify(edited))}`;
  const { name } = open.toolCall.function;
  await thread.commit({ type: 'tool.finished', callId, name, content, ...(result.isError && { isError: true }) });
}

async function attempt(place: Place, open: OpenCall): Promise<ToolResult | Halt> {
  const { toolCall, fault, started, ask, answer, edited } = open;
  const { prompts, tools } = place.thread.agent;
  const { name } = toolCall.function;
  if (fault) throw new Error(fault);
  if (started && !tools.byName.get(name)?.tool.replayable) throw new Error(prompts.interrupted);
  // The core applies answers, so that they hold even in a process that lacks the plugin that asked.
  if (ask && !answer) return new Halt({ status: 'paused', asks: [ask] });
  if (answer?.decision === 'reject') throw new Error(prompts.rejected(answer.message ?? ''));

  const { args } = await validate(place.thread, { name, args: edited ?? JSON.parse(toolCall.function.arguments) });
  const result = await wrap('wrapTool', place, { name, args }, (call: Call) => execute(place, call));
  if (result instanceof Halt || typeof result?.content === 'string') return result;
  throw new TypeError('A wrapTool hook must return { content }, or what next() gave it.');
}

async function validate({ agent }: Thread, { name, args }: Call): Promise<Registered & { args: Args; value: unknown }> {
  const registered = agent.tools.byName.get(name);
  if (!registered) throw new Error(agent.prompts.unknownTool(name, [...agent.tools.byName.keys()]));
  const verdict = await registered.schema.check(args);
  if (verdict.problem !== undefined) throw new Error(agent.prompts.invalidArguments(verdict.problem));
  const { tool, schema, owner } = registered;
  return { tool, schema, owner, args: verdict.data as Args, value: verdict.value };
}

/** setTimeout fires at once for anything longer. */
export const MAX_TIMEOUT = 2 ** 31 - 1;

/** Innermost of the tool wrappers: the marker is written after any approval, and before the effect. */
async function execute({ thread, scope: parent, id }: Place, call: Call): Promise<ToolResult | Halt> {
  const { agent } = thread;
  const scope = new Scope(parent);
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    const { tool, owner, args, value } = await validate(thread, call);
    scope.throwIfCancelled();
    await thread.commit({ type: 'tool.started', callId: id, name: call.name, args });
    scope.throwIfCancelled();

    let output = tool.run(value, new PlaceContext({ thread, scope, id, call }, owner));
    if (isThenable(output)) {
      const timeout = tool.timeout ?? agent.toolTimeout;
      const expire = () => scope.cancel(new Error(agent.prompts.timedOut(timeout / 1000)));
      if (timeout <= MAX_TIMEOUT) timer = setTimeout(expire, timeout);
      output = await (timer ? scope.race(output) : output);
    }
    return output instanceof Halt ? output : { content: toText(output) };
  } catch (cause) {
    parent.throwIfCancelled();
    return errorResult(cause);
  } finally {
    clearTimeout(timer);
    scope.close();
  }
}

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

const errorResult = (cause: unknown): ToolResult => ({ content: errorText(messageOf(cause)), isError: true, cause });
