// A reply's tool calls. Each gets exactly one result or stays open, and none runs twice.

import { isAsEdited, restored, revised, type ValidCall, validate } from './arguments.ts';
import { type Fact, type Failed, Failure, failed, messageOf, type Paused } from './events.ts';
import {
  type Consent,
  halt,
  judge,
  merged,
  type Place,
  PlaceContext,
  stopOf,
  type Thread,
  TOOL,
  wrap,
} from './hooks.ts';
import { copyJson, isObject, isThenable, parseExactly, parseJson, toText } from './json.ts';
import type { Reply, ToolCall } from './model.ts';
import { type Call, type CorePrompts, Halt, type Tool, type ToolResult } from './plugin.ts';
import { Scope } from './scope.ts';
import type { OpenCall } from './state.ts';

type Stop = Paused | Failed;

/** A model's reply as an event. Calls are keyed by turn and index, since providers repeat and omit their own ids. */
export function replyEvent(reply: Reply, { agentId, state, agent: { prompts } }: Thread): Fact {
  const { tool_calls, ...rest } = reply.message;
  const { stopped, origin } = reply;
  const given = stopped === 'refused' ? [] : (tool_calls ?? []);
  const claim = idClaimer(state.wireIds);
  const toolCalls: ToolCall[] = [];
  const calls = given.map((call, index) => {
    const callId = `${agentId}/${state.turns}.${index}`;
    // The call that a token limit interrupted is suspect even if it parses.
    const cutOff = stopped === 'truncated' && index === given.length - 1;
    const json = cutOff ? undefined : objectJson(call.function.arguments);
    toolCalls.push(fitCall(call, claim(call.id), json));
    if (json) return { callId };
    return {
      callId,
      fault: cutOff ? prompts.cutOffCall : prompts.brokenCall(`${call.function.arguments}`.slice(0, 300)),
    };
  });
  const message = calls.length ? { ...rest, tool_calls: toolCalls } : rest;
  return { type: 'reply', message, calls, ...(stopped && { stopped }), ...(origin && { origin }) };
}

/** One call with broken JSON or no name in a history makes some servers refuse every later request. */
export function fitCall(call: ToolCall, id: string, json = '{}'): ToolCall {
  return { ...call, id, type: 'function', function: { name: call.function.name || 'unnamed', arguments: json } };
}

/** The arguments as the text of a JSON object, if they are one. Blank means none; some servers encode twice. */
export function objectJson(given: unknown): string | undefined {
  if (isObject(given)) return JSON.stringify(given);
  const text = String(given ?? '').trim();
  const value = text ? parseJson(text) : null;
  if (typeof value === 'string') return objectJson(value);
  return value === null ? '{}' : isObject(value) ? text : undefined;
}

/** Keeps a provider's id unless it is missing or taken. */
export function idClaimer(used: ReadonlySet<string>): (id: string) => string {
  const claimed = new Set<string>();
  return (given) => {
    let id = given;
    for (let n = used.size + claimed.size; !id || used.has(id) || claimed.has(id); n++) {
      // Some templates read the tool's name from ids like `ls:0`. Nine alphanumerics suit all the others.
      id = /:\d+$/.test(given) ? given.replace(/\d+$/, String(n)) : `call${n.toString(36).padStart(5, '0')}`;
    }
    claimed.add(id);
    return id;
  };
}

/** Checks the open calls, then starts them in order and runs them side by side. Gives an ending if any stays open. */
export async function runCalls(thread: Thread, scope: Scope): Promise<Stop | undefined> {
  const open = [...thread.state.calls.values()].filter((call) => call.result === undefined);
  const checked = await Promise.all(open.map((call) => check(thread, call).catch(outcomeOf)));
  const ordered: { tool: Tool; stop: Promise<Stop | undefined> }[] = [];

  async function settle(call: OpenCall, verdict: Consent | ToolResult | Stop, earlier: typeof ordered) {
    const isBlocked = earlier.length > 0 && (await Promise.all(earlier.map(({ stop }) => stop))).some(Boolean);
    const outcome =
      'call' in verdict
        ? await wrapped({ thread, scope: new Scope(scope), id: call.callId, stops: [], consent: verdict }, isBlocked)
        : verdict;
    if ('status' in outcome) return outcome;
    await finish(thread, call, outcome);
  }

  const stops = await Promise.all(
    open.map((call, index) => {
      const tool = thread.agent.tools.byName.get(call.toolCall.function.name)?.tool;
      const shares = tool?.reads || tool?.writes;
      const earlier = shares ? ordered.filter((other) => conflict(tool, other.tool) || conflict(other.tool, tool)) : [];
      const stop = settle(call, checked[index] as Consent, earlier);
      if (shares) ordered.push({ tool, stop });
      return stop;
    }),
  );
  scope.throwIfCancelled();
  return merged(stops.filter((stop) => !!stop));
}

/** `*` stands for a tool that may use anything, but is meant to run beside others of its kind. */
const conflict = ({ writes }: Tool, other: Tool): boolean =>
  writes === '*' ? other.writes !== '*' : !!writes && [other.reads, other.writes].includes(writes);

/**
 * Throws what the model should be told, if the call must not run. The core applies answers itself, so that they hold
 * even in a process that lacks the plugin that asked.
 */
async function check(thread: Thread, { callId, toolCall, fault, progress, asks }: OpenCall): Promise<Consent | Stop> {
  const { agent } = thread;
  const { name } = toolCall.function;
  if (fault) throw new Error(fault);
  if (progress === 'started' && !agent.tools.byName.get(name)?.tool.replayable)
    throw new Error(agent.prompts.interrupted);
  for (const { answer } of asks)
    if (answer?.decision === 'reject') throw new Error(agent.prompts.rejected(answer.message ?? ''));
  const waiting = asks.flatMap(({ ask, answer }) => (answer ? [] : ask));
  if (waiting.length) return { status: 'paused', asks: waiting };

  let call = await validate(agent, name, parseExactly(toolCall.function.arguments));
  const grants = [];
  for (const { ask, by, settled, answer } of asks) {
    const shown = { name: ask.tool, args: ask.args, by };
    if (settled) call = restored(call, settled);
    if (answer?.decision === 'approve') grants.push({ ...shown, answer });
    if (answer?.decision !== 'edit') continue;
    try {
      call = await revised(agent, call, { name, args: answer.args });
    } catch (error) {
      thread.stage({ type: 'asked', id: ask.id, callId, ...shown, settled });
      thread.run.badAnswer ??= refusedAnswer(ask.id, `${messageOf(error)}. The ask is still open`);
      return { status: 'paused', asks: [ask] };
    }
    if (isAsEdited(call.args, answer.args, ask.args)) grants.push({ ...shown, answer, args: copyJson(call.args) });
  }
  return { call, grants, guards: [] };
}

export const refusedAnswer = (id: string, why: string): Failure =>
  new Failure('config', `The answer to "${id}" was not taken: ${why}.`);

type CallPlace = Required<Place>;

/** A call that is blocked by one that stopped meets the hooks, so that a person gets all asks at once, but never runs. */
async function wrapped(place: CallPlace, isBlocked: boolean): Promise<ToolResult | Stop> {
  const forms = [place.consent.call];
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
    return intact ? execute(place, valid, isBlocked) : recheck(call, call, innermost);
  };

  try {
    const { name, args } = place.consent.call;
    const result = await wrap('wrapTool', place, { name, args }, innermost, recheck);
    const { content, isError } = result as ToolResult;
    if (result instanceof Halt || typeof content === 'string') return stopOf(place, result) ?? { content, isError };
    throw new Failure('plugin', 'A wrapTool hook must return { content }, with a text.');
  } catch (cause) {
    return place.scope.reason || cause instanceof Failure ? failed(cause) : (stopOf(place) ?? errorResult(cause));
  } finally {
    place.scope.close();
  }
}

/** Innermost of the tool wrappers: the marker is written after any approval, and before the effect. */
async function execute(place: CallPlace, call: ValidCall, isBlocked: boolean): Promise<ToolResult | Halt> {
  const { thread, id, consent } = place;
  const { prompts, toolTimeout, tools } = thread.agent;
  const { name, args, value } = call;
  // A hook that judged or asked about another form of the call must accept this one too.
  const askedByHand = consent.grants.filter(({ by }) => !consent.guards.some((guard) => guard.by === by));
  for (const guard of [...consent.guards, ...askedByHand.map(({ by }) => ({ by, filter: () => true }))]) {
    const isJudged = 'judged' in guard && guard.judged?.args === args;
    if (guard.by !== TOOL && !isJudged && !stopOf(place)) await judge(place, guard, call);
  }
  if (isBlocked || stopOf(place)) return halt(place, { status: 'paused', asks: [] });

  const scope = new Scope(place.scope);
  let outcome: ToolResult | Halt;
  try {
    scope.throwIfCancelled();
    await thread.commit({ type: 'tool.started', callId: id, name, args });
    scope.throwIfCancelled();

    const { tool, owner } = tools.byName.get(name) as { tool: Tool; owner: number };
    let output = tool.run(value, new PlaceContext({ ...place, scope }, owner, call, true));
    if (isThenable(output)) output = await scope.within(output, tool.timeout ?? toolTimeout, prompts.timedOut);
    outcome = output instanceof Halt ? output : resultOf(output, prompts);
  } catch (cause) {
    place.scope.throwIfCancelled();
    if (cause instanceof Failure) throw cause;
    outcome = errorResult(cause);
  } finally {
    scope.close();
  }
  const stop = stopOf(place, outcome);
  if (stop) thread.stage({ type: 'tool.halted', callId: id });
  return stop ? halt(place, stop) : outcome;
}

function finish(thread: Thread, { callId, toolCall, asks }: OpenCall, result: ToolResult): Promise<void> {
  const { prompts } = thread.agent;
  const { name } = toolCall.function;
  let content = result.content.trim() ? result.content : prompts.emptyResult;
  const edit = asks.findLast(({ answer }) => answer?.decision === 'edit')?.answer;
  if (edit?.decision === 'edit') content += `\n\n${prompts.edited(JSON.stringify(edit.args))}`;
  return thread.commit({ type: 'tool.finished', callId, name, content, ...(result.isError && { isError: true }) });
}

/** A result that cannot be written down is no error, since an error would invite the model to repeat the effect. */
function resultOf(output: unknown, prompts: CorePrompts): ToolResult {
  try {
    return { content: toText(output) };
  } catch (cause) {
    return { content: prompts.unshowable(messageOf(cause)), cause };
  }
}

export const errorText = (message: string): string => `Error: ${message}`;

const errorResult = (cause: unknown): ToolResult => ({ content: errorText(messageOf(cause)), isError: true, cause });

const outcomeOf = (cause: unknown): ToolResult | Stop =>
  cause instanceof Failure ? failed(cause) : errorResult(cause);
