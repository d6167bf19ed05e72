// Asking a person about a call. An answer counts only for whoever asked, and only for the arguments that were shown.

import { pinned, revised, type ValidCall } from './arguments.ts';
import type { Place } from './context.ts';
import { Failure, messageOf } from './errors.ts';
import type { Answer, Args } from './events.ts';
import { copyJson, isPlain, type Plain, same } from './json.ts';
import { type Call, Halt } from './plugin.ts';
import type { OpenCall } from './state.ts';
import type { Thread } from './thread.ts';

/** The asker that is the tool itself. Every other is a plugin. */
export const TOOL = 'tool';

/** Decides whether a call must be asked about. `judged` is the form of the call that it has already seen. */
export interface Guard {
  readonly by: string | undefined;
  readonly filter: (call: Call) => unknown;
  readonly judged?: Call;
}

/** What one attempt at a call knows of its approvals. */
export interface Consent {
  /** The call as the outermost hook gets it. */
  readonly call: ValidCall;
  /** An ask from a journal that names no asker serves them all. */
  readonly grants: readonly (Call & { by: string | undefined; answer: Answer })[];
  readonly guards: Guard[];
}

/** Replays a call's answered asks over the model's arguments. An invalid edit opens its ask again. */
export async function consentTo(thread: Thread, { callId, asks }: OpenCall, given: ValidCall): Promise<Consent | Halt> {
  const grants = [];
  let call = given;
  for (const { ask, by, settled, answer } of asks) {
    const { id, tool: name, args } = ask;
    if (settled) call = pinned(call, settled);
    if (answer?.decision === 'approve') grants.push({ by, answer, name, args });
    if (answer?.decision !== 'edit') continue;
    try {
      call = await revised(thread.agent, call, { name: call.name, args: answer.args });
    } catch (error) {
      thread.stage({ type: 'asked', id, callId, name, args, by, settled });
      thread.run.refusal ??= refusedAnswer(id, `${messageOf(error)}. The ask is still open`);
      return new Halt({ status: 'paused', asks: [ask] });
    }
    if (isAsEdited(call.args, answer.args, args)) grants.push({ by, answer, name, args: copyJson(call.args) });
  }
  return { call, grants, guards: [] };
}

export const refusedAnswer = (id: string, why: string): Failure =>
  new Failure('config', `The answer to "${id}" was not taken: ${why}.`);

/** Whether the schema made no more of an edit than the person can expect. A text that became a list is no surprise. */
function isAsEdited(made: unknown, edit: unknown, shown: unknown): boolean {
  if (edit === undefined) return same(made, shown);
  if (!isPlain(made) || !isPlain(edit)) return made === edit || typeof made !== typeof edit;
  return Object.keys(made).every((key) => isAsEdited(made[key], edit[key], (shown as Plain | undefined)?.[key]));
}

export const answerTo = ({ consent }: Place, by: string | undefined, { name, args }: Call): Answer | undefined =>
  consent?.grants.findLast((grant) => (grant.by ?? by) === by && grant.name === name && same(grant.args, args))?.answer;

export function ask({ thread, id: callId, consent, halts }: Place, by: string | undefined, call?: Call): Halt {
  const open = thread.state.calls.get(callId);
  if (call && open && consent) {
    if (open.progress === 'started' && by !== TOOL && !thread.agent.tools.byName.get(call.name)?.tool.replayable) {
      const message = 'The tool ran, but a hook then tried to pause it. Pause before next(), or make it replayable.';
      throw new Failure('plugin', message);
    }
    const id = open.asks.length ? `${callId}#${open.asks.length + 1}` : callId;
    const settled: Args = JSON.parse(consent.call.json);
    const made = !same(settled, consent.call.input) && { settled };
    thread.stage({ type: 'asked', id, callId, name: call.name, args: copyJson(call.args), by, ...made });
  }
  const halt = new Halt({ status: 'paused', asks: open?.asks.slice(-1).map(({ ask }) => ask) ?? [] });
  halts.push(halt);
  return halt;
}

export async function judge(place: Place, { by, filter }: Guard, call: Call): Promise<Halt | undefined> {
  if (!answerTo(place, by, call) && (await filter(call))) return ask(place, by, call);
}

/** The guards that have not seen the call as the tool will get it. A hook that asked without a filter is always one. */
export function guardsFor({ guards, grants }: Consent, { name, args }: Call): Guard[] {
  const unfiltered = grants.filter(({ by }) => by !== TOOL && !guards.some((guard) => guard.by === by));
  return [
    ...guards.filter(({ by, judged }) => by !== TOOL && (judged?.args !== args || judged.name !== name)),
    ...unfiltered.map(({ by }) => ({ by, filter: () => true })),
  ];
}
