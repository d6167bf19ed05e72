// Checking a value against a Standard Schema, or against a JSON Schema with the caller's validator.

import { copyJson, isObject, isThenable } from './json.ts';
import { Scope } from './scope.ts';

export type JsonSchema = Record<string, unknown>;

/** The parts of Standard Schema and Standard JSON Schema (standardschema.dev) that are used here. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly types?: { readonly output: Output } | undefined;
    readonly validate?: Validate;
    readonly jsonSchema?: { readonly input: (options: { target: 'draft-2020-12' }) => JsonSchema };
  };
}

/** One thing wrong with a value, located by a list of keys or by a JSON Pointer. */
export interface Issue {
  readonly message?: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  readonly instancePath?: string;
  readonly params?: Record<string, unknown>;
}

type Validate = (value: unknown) => Checked | Promise<Checked>;
type Checked = { readonly value?: unknown; readonly issues?: readonly Issue[] | undefined };

/** Throws for a malformed schema. The check that it returns gives no issues for a valid value. */
export type Validator = (schema: JsonSchema) => (value: unknown) => readonly Issue[] | Promise<readonly Issue[]>;

/** `data` is the JSON that passed, and `value` what the schema made of it. */
export type Verdict = { data: unknown; value: unknown; problem?: undefined } | { problem: string };

export type Attempt = (data: unknown) => Promise<Checked & { data: unknown }>;
/** May try again with other data, once `given` has failed with these issues. */
export type Mend = (given: unknown, issues: readonly Issue[], attempt: Attempt) => ReturnType<Attempt>;

export interface Checker {
  /** What the model is shown. */
  readonly json: JsonSchema;
  readonly validatesItself: boolean;
  /** Throws if the schema is malformed. */
  compile(): Validate;
  /** Leaves `given` untouched. */
  check(given: unknown): Promise<Verdict>;
}

/** `timeout` bounds an asynchronous refinement, in milliseconds. */
export function checkerOf(
  source: JsonSchema | StandardSchema,
  { validator, mend, timeout = Infinity }: { validator?: Validator; mend?: Mend; timeout?: number },
): Checker {
  const standard = (source as Partial<StandardSchema>)['~standard'];
  if (standard && !standard.jsonSchema) {
    const ways = 'Zod needs 4.2 or later, Zod Mini z.toJSONSchema(), Valibot toStandardJsonSchema()';
    throw new TypeError(`This ${standard.vendor} schema cannot give the model a JSON Schema (${ways}).`);
  }
  const json = standard?.jsonSchema?.input({ target: 'draft-2020-12' }) ?? (source as JsonSchema);
  let validate = standard?.validate?.bind(standard);
  if (!validate && !validator)
    throw new TypeError('A JSON Schema needs a validator. Pass one, or use a Standard Schema.');

  function compile(): Validate {
    if (validate) return validate;
    const issuesOf = (validator as Validator)(json);
    validate = (value) => {
      const judge = (issues: readonly Issue[]) => (issues.length ? { issues } : { value });
      const issues = issuesOf(value);
      return isThenable(issues) ? issues.then(judge) : judge(issues);
    };
    return validate;
  }

  const attempt: Attempt = async (data) => {
    const checking = compile()(copyJson(data));
    const { value, issues } = isThenable(checking) ? await new Scope().within(checking, timeout, late) : checking;
    return { data, value, issues };
  };

  async function check(given: unknown): Promise<Verdict> {
    const first = await attempt(given);
    const { data, value, issues } = first.issues && mend ? await mend(given, first.issues, attempt) : first;
    return issues ? { problem: issues.slice(0, 5).map(describe).join('; ') } : { data, value };
  }

  return { json, validatesItself: !!validate, compile, check };
}

const late = (seconds: number): string => `The schema's check timed out after ${seconds} s.`;

export function pathOf({ path = [], instancePath }: Issue): string[] {
  const pointer = instancePath?.split('/').slice(1);
  return (
    pointer?.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~')) ??
    path.map((step) => String(typeof step === 'object' ? step.key : step))
  );
}

function describe(issue: Issue): string {
  const path = pathOf(issue).join('.');
  const detail = issue.params?.allowedValues ?? issue.params?.allowedValue ?? issue.params?.additionalProperty;
  return `${path && `${path}: `}${issue.message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}

const HOLDS_SCHEMAS =
  /^(items|prefixItems|contains|not|if|then|else|(all|any|one)Of|propertyNames|(additional|unevaluated)(Items|Properties))$/;
const HOLDS_NAMED_SCHEMAS = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/**
 * Copies a JSON Schema, passing each schema in it through `change`, innermost first. Throws where something else
 * stands in a schema's place: a validator would accept any value there.
 */
export function mapSchema(schema: unknown, change: (schema: JsonSchema) => JsonSchema, at = '#'): JsonSchema {
  if (!isObject(schema)) throw new TypeError(`${at} must be a schema such as { type: 'string' }.`);
  if ('~standard' in schema && at !== '#')
    throw new TypeError(`${at} is a Standard Schema. Use one for all of it, or none.`);
  const visit = (child: unknown, key: string) =>
    typeof child === 'boolean' ? child : mapSchema(child, change, `${at}/${key}`);
  const copy = { ...schema };
  for (const [key, value] of Object.entries(schema)) {
    if (value === undefined) continue;
    if (HOLDS_SCHEMAS.test(key)) {
      copy[key] = Array.isArray(value) ? value.map((child, i) => visit(child, `${key}/${i}`)) : visit(value, key);
    } else if (HOLDS_NAMED_SCHEMAS.test(key) && isObject(value)) {
      copy[key] = Object.fromEntries(
        Object.entries(value).map(([name, child]) => [name, visit(child, `${key}/${name}`)]),
      );
    }
  }
  return change(copy);
}

/** Stands for whatever the common keywords leave open, so that a tool can state that type itself. */
// biome-ignore lint/suspicious/noExplicitAny: as above
export type Open = any;

/** The type of the values that a literal JSON Schema accepts. */
export type FromSchema<S> = string extends S[keyof S & 'type']
  ? Open
  : S extends { const: infer One } | { enum: readonly (infer One)[] }
    ? One
    : S extends { type: infer Type }
      ?
          | Types<S>[(Type extends readonly (infer One)[] ? One : Type) & keyof Types<S>]
          | (S extends { nullable: true } ? null : never)
      : S extends { anyOf: readonly (infer One)[] } | { oneOf: readonly (infer One)[] }
        ? FromSchema<One>
        : Open;

interface Types<S> {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  array: (S extends { items: infer Item; prefixItems?: undefined } ? FromSchema<Item> : Open)[];
  object: S extends { properties: infer All; anyOf?: undefined; oneOf?: undefined; allOf?: undefined }
    ? Fields<All, S extends { required: readonly (infer Key)[] } ? Key : never>
    : Record<string, S extends { additionalProperties: infer Value } ? FromSchema<Value> : Open>;
}

type Fields<All, Needed, Keys = Pick<All, Needed & keyof All> & Partial<All>> = {
  -readonly [Key in keyof Keys]: FromSchema<All[Key & keyof All]>;
} & {};
