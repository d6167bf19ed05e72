import { Failure, type Issue, type JsonSchema, type Validator } from '../core/index.ts';

type Check = (value: unknown) => readonly Issue[];

/** Programs that make an agent for each request repeat their schemas. */
const compiled = new Map<string, Check>();
const MAX_CACHED = 500;

/** Rejects if the schema is malformed, or if code generation is forbidden. */
export async function compileWithAjv(schema: JsonSchema): Promise<Check> {
  const key = JSON.stringify(schema);
  let check = compiled.get(key);
  if (check) return check;
  const { validate } = (await import('./ajv-build.ts')).buildValidator(schema);
  check = (value) => (validate(value) ? [] : (validate.errors as Issue[]));
  if (compiled.size >= MAX_CACHED) compiled.clear();
  compiled.set(key, check);
  return check;
}

/** A `validator` that loads ajv when it first checks a value. */
export const ajv: Validator = (schema) => {
  let check: Check | undefined;
  const load = async (value: unknown) => {
    check = await compileWithAjv(schema).catch((cause) => {
      throw new Failure('config', `A JSON Schema cannot be used. ${cause.message}`, { cause });
    });
    return check(value);
  };
  return (value) => (check ? check(value) : load(value));
};
