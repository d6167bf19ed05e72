// A call's arguments have three forms. `input` is the JSON that passed the schema, and `value` is what the schema made
// of it, which the tool gets. `args` is that value as JSON, which hooks, people and the journal are shown.

import type { Args } from './events.ts';
import { copyJson, isObject, isPlain, type Plain, same, toJson } from './json.ts';
import type { Call, Definition } from './plugin.ts';

export interface ValidCall extends Call {
  readonly input: unknown;
  readonly value: unknown;
  /** `args` as they were checked, since a hook may change them in place. */
  readonly json: string;
}

/** Throws what the model should be told, if the call must not run. */
export async function validate({ tools, prompts }: Definition, name: string, given: unknown): Promise<ValidCall> {
  const schema = tools.byName.get(name)?.schema;
  if (!schema) throw new Error(prompts.unknownTool(name, [...tools.byName.keys()]));
  const verdict = await schema.check(given);
  if (verdict.problem !== undefined) throw new Error(prompts.invalidArguments(verdict.problem));
  return withValue({ name, input: verdict.data }, verdict.value);
}

function withValue({ name, input }: Pick<ValidCall, 'name' | 'input'>, value: unknown): ValidCall {
  const shown = show(value, input);
  const args = isObject(shown) ? shown : { ...(input as Args), value: shown };
  return { name, args, input, value, json: JSON.stringify(args) };
}

/** A part that JSON cannot show, such as an object with private fields, is shown as the input that it was made from. */
function show(value: unknown, input: unknown): unknown {
  try {
    if (isPlain(value)) return mapPlain(value, (key) => show(value[key], (input as Plain | undefined)?.[key]));
    if (value === undefined || value === input) return value;
    const json = toJson(value);
    if (json !== '{}') return JSON.parse(json);
  } catch {}
  return copyJson(input);
}

/** The call with the values that were `shown` before a pause, where the schema now makes others, such as a random id. */
export const restored = (call: ValidCall, shown: Args): ValidCall =>
  withValue(call, where(call.args, shown, call.value, copyJson(shown)));

/** The call as a hook or a person has changed it. Only the changed parts are new input, so no transform applies twice. */
export async function revised(agent: Definition, call: ValidCall, { name, args }: Call): Promise<ValidCall> {
  const [before, after] = [JSON.parse(call.json), copyJson(args)];
  if (name === call.name && same(after, before)) return withValue(call, call.value);
  const fresh = await validate(agent, name, where(after, before, call.input, after));
  if (name !== call.name) return fresh;
  // What the schema makes anew each time stays as it was. What it derives from a changed part follows the change.
  const rerun = await validate(agent, name, call.input);
  const unchanged = where(rerun.args, before, fresh.value, call.value);
  return withValue(fresh, where(after, before, unchanged, fresh.value));
}

/** Walks four values of one shape. Where `a` and `b` agree it takes the part from `kept`, and elsewhere from `other`. */
function where(a: unknown, b: unknown, kept: unknown, other: unknown): unknown {
  if (same(a, b)) return kept;
  if (isPlain(a) && isPlain(b) && isPlain(kept) && isPlain(other))
    return mapPlain(other, (key) => where(a[key], b[key], kept[key], other[key]));
  if (typeof kept === 'bigint') return BigInt(other as string);
  if (typeof kept !== 'object' || !kept || isPlain(kept)) return other;
  // JSON cannot stand in for an instance of a class, though a few can be made from it.
  const Class = [Date, URL, Set].find((type) => kept instanceof type) as (new (json: unknown) => unknown) | undefined;
  return Class && other ? new Class(other) : kept;
}

/** Whether an edit came out as it was written, and the rest as it was shown. Only a text may have become a list or an object. */
export function isAsEdited(made: unknown, edit: unknown, shown: unknown): boolean {
  if (edit === undefined) return same(made, shown);
  if (!isPlain(made) || !isPlain(edit)) return made === edit || (isPlain(made) && typeof edit === 'string');
  return Object.keys({ ...made, ...edit }).every((key) => isAsEdited(made[key], edit[key], (shown as Plain)?.[key]));
}

function mapPlain(source: Plain, valueAt: (key: string) => unknown): unknown {
  const entries = Object.keys(source).map((key) => [key, valueAt(key)] as const);
  if (Array.isArray(source)) return entries.map(([, value]) => value ?? null);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
