import { isObject } from './json.ts';
import type { JsonSchema } from './schema.ts';

const HOLDS_SCHEMAS =
  /^(items|prefixItems|contains|not|if|then|else|(all|any|one)Of|propertyNames|(additional|unevaluated)(Items|Properties))$/;
const HOLDS_NAMED_SCHEMAS = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/**
 * Copies a JSON Schema, passing each schema in it through `change`, innermost first. Throws where something else
 * stands in a schema's place: ajv would accept any value there, and its own check of schemas is slow to start.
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
