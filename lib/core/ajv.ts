import type { Ajv2020, Options, ValidateFunction } from 'ajv/dist/2020.js';
import type { Issue, JsonSchema } from './schema.ts';
import { mapSchema } from './subschemas.ts';

/** Programs that make an agent for each request repeat their schemas. */
const compiled = new Map<string, ValidateFunction>();
const MAX_CACHED = 500;

export async function compileWithAjv(schema: JsonSchema): Promise<(value: unknown) => readonly Issue[]> {
  const key = JSON.stringify(schema);
  const validate = compiled.get(key) ?? (await buildValidator(schema)).validate;
  if (compiled.size >= MAX_CACHED) compiled.clear();
  compiled.set(key, validate);
  return (value) => (validate(value) ? [] : (validate.errors as Issue[]));
}

/** Loads ajv, only now that it is needed. An instance for each schema keeps `$id`s apart and holds on to nothing. */
export async function buildValidator(
  schema: JsonSchema,
  options?: Options,
): Promise<{ ajv: Ajv2020; validate: ValidateFunction }> {
  const { Ajv2020 } = (await import('ajv/dist/2020.js')).default;
  const ajv = new Ajv2020({
    allErrors: true,
    strict: false,
    strictNumbers: true,
    ownProperties: true,
    validateFormats: false,
    validateSchema: false,
    meta: false,
    logger: false,
    ...options,
  }).removeKeyword('id');
  try {
    return { ajv, validate: ajv.compile(mapSchema(schema, toDraft2020)) };
  } catch (error) {
    // Many published patterns, such as `\-`, are legal only without the u flag.
    if (error instanceof SyntaxError && ajv.opts.unicodeRegExp) {
      return buildValidator(schema, { ...options, unicodeRegExp: false });
    }
    if (!(error instanceof EvalError)) throw error;
    const ways = 'Pass a `validator`, which `deeploop compile` can write ahead of time, or use a Standard Schema.';
    throw new Error(`ajv cannot work here, because code generation is forbidden. ${ways}`, { cause: error });
  }
}

/** Draft-07 differs in its tuples. `$async` and a typeless `nullable` would mean something to ajv alone. */
function toDraft2020({ $schema, $async, ...schema }: JsonSchema): JsonSchema {
  if (!schema.type) delete schema.nullable;
  if (!Array.isArray(schema.items)) return schema;
  const { items, additionalItems, ...rest } = schema;
  return { ...rest, prefixItems: items, items: additionalItems };
}
