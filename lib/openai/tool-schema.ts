// A tool's schema as it is shown to the model. Arguments are always validated against the full one.

import { type JsonSchema, mapSchema } from '../core/index.ts';
import type { Loose } from './wire.ts';

/** Bounds the growth of a schema whose definitions use one another. */
const MAX_INLINED = 100;

export function toolSchema(schema: JsonSchema, plain: boolean | undefined): JsonSchema {
  const { $schema, ...shown } = inlineRefs(schema);
  return { type: 'object', properties: {}, ...(plain ? mapSchema(shown, plainest) : shown) };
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
      const target = (root[group] as Loose)?.[name];
      const usable = typeof target === 'object' && !inside.includes(target) && inlined++ < MAX_INLINED;
      unresolved ||= !usable;
      return usable ? { ...inline(target, [...inside, target]), ...rest } : node;
    });
  const result = inline(bare, []);
  return unresolved ? root : result;
}

/** The keywords that every server's schema parser knows. */
function plainest({
  type,
  description,
  properties,
  required,
  items,
  oneOf,
  anyOf = oneOf,
  ...rest
}: JsonSchema): JsonSchema {
  return {
    ...(anyOf && !properties ? { anyOf } : { type: Array.isArray(type) ? type.find((name) => name !== 'null') : type }),
    description,
    properties,
    required,
    enum: 'const' in rest ? [rest.const] : rest.enum,
    items: type === 'array' && (!items || Array.isArray(items) || items === true) ? {} : items,
  };
}
