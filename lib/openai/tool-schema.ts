// A tool's schema as it is shown to the model. Arguments are always validated against the full one.

import { type JsonSchema, mapSchema } from '../core/index.ts';

/** Bounds the growth of a schema whose definitions use one another. */
const MAX_INLINED = 100;

export function toolSchema(schema: JsonSchema, plain?: (schema: JsonSchema) => JsonSchema): JsonSchema {
  const { $schema, ...shown } = inlineRefs(schema);
  return { type: 'object', properties: {}, ...(plain ? mapSchema(shown, plain) : shown) };
}

/** Some servers drop `$ref` without a word. Only recursive ones have to stay. */
function inlineRefs(root: JsonSchema): JsonSchema {
  const { $defs, definitions, ...bare } = root;
  if (!$defs && !definitions) return root;
  let inlined = 0;
  let unresolved = false;
  const inline = (schema: JsonSchema, inside: unknown[]): JsonSchema =>
    mapSchema(schema, (node) => {
      const { $ref, ...rest } = node;
      if (!$ref) return node;
      const [, group = '', name = ''] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(String($ref)) ?? [];
      const target = (root[group] as Record<string, JsonSchema> | undefined)?.[name];
      const usable = typeof target === 'object' && !inside.includes(target) && inlined++ < MAX_INLINED;
      unresolved ||= !usable;
      return usable ? { ...inline(target, [...inside, target]), ...rest } : node;
    });
  const result = inline(bare, []);
  return unresolved ? root : result;
}
