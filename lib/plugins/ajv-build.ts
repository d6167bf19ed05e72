// Loaded with ajv itself, once a JSON Schema has to be checked.

import ajvPackage, { type Ajv2020, type Options, type ValidateFunction } from 'ajv/dist/2020.js';
import { type JsonSchema, mapSchema } from '../core/index.ts';

const CONSTRAINT = /^(type|properties|required|dependencies|(prefixI|i)tems|enum|const|not|if|\$ref|(all|any|one)Of)$/;

/** An instance for each schema keeps `$id`s apart and holds on to nothing. ajv's own check of schemas is slow to start. */
export function buildValidator(schema: JsonSchema, options?: Options): { ajv: Ajv2020; validate: ValidateFunction } {
  // Unknown keywords are ignored, so a bare list of fields would accept anything.
  const keys = Object.keys(schema);
  if (keys.length && !keys.some((key) => CONSTRAINT.test(key))) {
    throw new TypeError("A list of fields needs { type: 'object', properties: {…} } around it, or z.object(…).");
  }
  const ajv = new ajvPackage.Ajv2020({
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
