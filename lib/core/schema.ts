import { compileWithAjv } from './ajv.ts';
import { copyJson, parseExactly } from './json.ts';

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

/** One thing wrong with a value, as ajv or a Standard Schema reports it. */
export interface Issue {
  readonly message?: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  readonly instancePath?: string;
  readonly params?: Record<string, unknown>;
}

type Validate = (value: unknown) => Checked | Promise<Checked>;
type Checked = { readonly value?: unknown; readonly issues?: readonly Issue[] | undefined };

/** Stands in for ajv where code generation is forbidden. The check that it returns gives no issues for a valid value. */
export type Validator = (schema: JsonSchema) => (value: unknown) => readonly Issue[];

/** `data` is the JSON that passed, and `value` what the schema made of it. */
export type Verdict = { data: unknown; value: unknown; problem?: undefined } | { problem: string };

const CONSTRAINT = /^(type|properties|required|dependencies|(prefixI|i)tems|enum|const|not|if|\$ref|(all|any|one)Of)$/;

/** A JSON Schema or a Standard Schema: what to show the model, and how to check what it sends. */
export class Schema {
  readonly json: JsonSchema;
  readonly validatesItself: boolean;
  readonly #validator: Validator | undefined;
  #validate: Validate | undefined;

  constructor(source: JsonSchema | StandardSchema, validator?: Validator) {
    const standard = (source as Partial<StandardSchema>)['~standard'];
    if (standard && !standard.jsonSchema) {
      const ways = 'Zod needs 4.2 or later, Zod Mini z.toJSONSchema(), Valibot toStandardJsonSchema()';
      throw new TypeError(`This ${standard.vendor} schema cannot give the model a JSON Schema (${ways}).`);
    }
    this.json = standard?.jsonSchema?.input({ target: 'draft-2020-12' }) ?? (source as JsonSchema);
    this.#validate = standard?.validate?.bind(standard);
    this.validatesItself = !!this.#validate;
    this.#validator = validator;
  }

  /** Rejects if the schema is malformed. */
  async compile(): Promise<Validate> {
    if (this.#validate) return this.#validate;
    // Unknown keywords are ignored, so a bare list of fields would accept anything.
    const keys = Object.keys(this.json);
    if (keys.length && !keys.some((key) => CONSTRAINT.test(key))) {
      throw new TypeError("A list of fields needs { type: 'object', properties: {…} } around it, or z.object(…).");
    }
    const issuesOf = await (this.#validator ?? compileWithAjv)(this.json);
    this.#validate = (value) => {
      const issues = issuesOf(value);
      return issues.length ? { issues } : { value };
    };
    return this.#validate;
  }

  /** Leaves `given` untouched. */
  async check(given: unknown): Promise<Verdict> {
    const validate = this.#validate ?? (await this.compile());
    const { value, issues } = await validate(copyJson(given));
    if (!issues) return { data: this.validatesItself ? await settled(given, value, validate) : given, value };

    // Models put quotes around values of every type, and send null for "none". Where that is refused, it is undone.
    const root = { data: copyJson(given) };
    const decoded = issues.filter((issue) => decodeAt(root, ['data', ...pathOf(issue)]) && root.data !== undefined);
    const again = decoded.length ? await this.check(root.data) : undefined;
    // A problem that the model did not make, such as a missing property that it sent as null, would mislead it.
    const unhelped = decoded.map(pathOf).some((path) => again?.problem?.includes(path.at(-1) as string));
    return again && !unhelped ? again : { problem: issues.slice(0, 5).map(describe).join('; ') };
  }
}

/**
 * Hooks and approvals must judge what the tool will get, with its defaults filled in and its text cleaned up. So the
 * schema's own output stands for the data, provided that it is JSON which the schema turns into the same value.
 */
async function settled(given: unknown, value: unknown, validate: Validate): Promise<unknown> {
  try {
    const json = JSON.stringify(value);
    if (json === JSON.stringify(given)) return given;
    const again = await validate(JSON.parse(json));
    return !again.issues && JSON.stringify(again.value) === json ? JSON.parse(json) : given;
  } catch {
    return given;
  }
}

function pathOf({ path = [], instancePath }: Issue): string[] {
  const pointer = instancePath?.split('/').slice(1);
  return (
    pointer?.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~')) ??
    path.map((step) => String(typeof step === 'object' ? step.key : step))
  );
}

function decodeAt(parent: unknown, [key = '', ...rest]: string[]): boolean {
  if (typeof parent !== 'object' || !parent || !Object.hasOwn(parent, key)) return false;
  const holder = parent as Record<string, unknown>;
  const child = holder[key];
  if (rest.length) return decodeAt(child, rest);
  if (child === null) return !Array.isArray(holder) && delete holder[key];
  const decoded = typeof child === 'string' ? decode(child) : undefined;
  if (decoded === undefined || decoded === null || typeof decoded === 'string') return false;
  holder[key] = decoded;
  return true;
}

/** Nothing for a text that is not JSON, or whose number would be rounded or infinite. */
function decode(text: string): unknown {
  try {
    const value = parseExactly(text);
    return typeof value === 'number' && !(Math.abs(value) < 1e21) ? undefined : value;
  } catch {
    return undefined;
  }
}

function describe(issue: Issue): string {
  const path = pathOf(issue).join('.');
  const detail = issue.params?.allowedValues ?? issue.params?.allowedValue ?? issue.params?.additionalProperty;
  return `${path && `${path}: `}${issue.message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}
