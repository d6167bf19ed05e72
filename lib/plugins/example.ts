// A JSON Schema as an example value. Shown the schema itself, small models reply with the schema.

import type { JsonSchema } from '../core/index.ts';

const SHOWN = /^(type|properties|required|items|additionalProperties|title|\$schema)$/;
const SAMPLES: Record<string, unknown> = { string: '…', number: 0.5, integer: 0, boolean: false };

/** `rules` has a line for each place with more to know than the example shows, so nothing of the schema is lost. */
export function exampleOf(root: JsonSchema): { example: string; rules: string[] } {
  const rules: string[] = [];

  function sample(schema: JsonSchema, path: string, optional: boolean, told: boolean): unknown {
    const { type, properties, required, items, oneOf, anyOf = oneOf, enum: values = [schema.const] } = schema;
    const plain = Object.entries(schema).filter(
      ([key, value]) => !SHOWN.test(key) && !(Math.abs(value as number) > 1e15),
    );
    // A list of types, a tuple and the values of a map are more than one example can show.
    const more = {
      ...Object.fromEntries(plain),
      ...(Array.isArray(type) && { type }),
      ...(Array.isArray(items) && { items }),
    };
    if (typeof schema.additionalProperties === 'object')
      Object.assign(more, { additionalProperties: schema.additionalProperties });
    const rule = [optional && 'optional', Object.keys(more).length > 0 && JSON.stringify(more)]
      .filter(Boolean)
      .join(', ');
    if (rule && !told) rules.push(`${path || '.'}: ${rule}`);

    if (Array.isArray(values) && values[0] !== undefined) return values[0];
    if (properties) {
      const fields = Object.entries(properties).map(([key, field]) => {
        const isOptional = !(required as string[] | undefined)?.includes(key);
        return [key, sample(field, `${path}.${key}`, isOptional, told)];
      });
      return Object.fromEntries(fields);
    }
    if (Array.isArray(anyOf)) return sample(anyOf[0] ?? {}, path, false, true);
    const [first] = [type].flat() as string[];
    if (first === 'array')
      return items && !Array.isArray(items) ? [sample(items as JsonSchema, `${path}[]`, false, told)] : [];
    return first === 'null' ? null : (SAMPLES[first as string] ?? {});
  }

  return { example: JSON.stringify(sample(root, '', false, false)), rules };
}
