import { compileWithAjv } from './ajv.ts';
import { copyJson, isThenable, parseExactly } from './json.ts';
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
  readonly #timeout: number;
  #validate: Validate | undefined;

  /** `timeout` bounds an asynchronous refinement, in milliseconds. */
  constructor(source: JsonSchema | StandardSchema, validator?: Validator, timeout = Infinity) {
    const standard = (source as Partial<StandardSchema>)['~standard'];
    if (standard && !standard.jsonSchema) {
      const ways = 'Zod needs 4.2 or later, Zod Mini z.toJSONSchema(), Valibot toStandardJsonSchema()';
      throw new TypeError(`This ${standard.vendor} schema cannot give the model a JSON Schema (${ways}).`);
    }
    this.json = standard?.jsonSchema?.input({ target: 'draft-2020-12' }) ?? (source as JsonSchema);
    this.#validate = standard?.validate?.bind(standard);
    this.validatesItself = !!this.#validate;
    this.#validator = validator;
    this.#timeout = timeout;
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
    const { data, value, issues } = await this.#mend(given);
    return issues ? { problem: issues.slice(0, 5).map(describe).join('; ') } : { data, value };
  }

  async #mend(given: unknown): Promise<Checked & { data?: unknown }> {
    const checking = (this.#validate ?? (await this.compile()))(copyJson(given));
    const { value, issues } = isThenable(checking) ? await new Scope().within(checking, this.#timeout, late) : checking;
    if (!issues) return { data: given, value };

    // Models put quotes around values of every type, and send null for "none". Where that is refused, it is undone.
    const root = { data: copyJson(given) };
    const decoded = issues.filter((issue) => decodeAt(root, ['data', ...pathOf(issue)]) && root.data !== undefined);
    const again = decoded.length ? await this.#mend(root.data) : { issues };
    // A problem that the model did not make, such as a missing property that it sent as null, would mislead it.
    const places = decoded.map(placeOf);
    return again.issues?.some((issue) => places.includes(placeOf(issue))) ? { issues } : again;
  }
}

const late = (seconds: number): string => `The schema's check timed out after ${seconds} s.`;

const placeOf = (issue: Issue): string =>
  pathOf(issue)
    .concat((issue.params?.missingProperty as string) ?? [])
    .join('.');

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
