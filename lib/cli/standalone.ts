// Turns JSON Schemas into a module that checks them with no code generation and no imports.

import type { JsonSchema } from '../core/index.ts';

export const GENERATED = '// Written by `deeploop compile`. Do not edit.';
export const NOT_COMPILED = 'No validator was compiled for this schema. Run `deeploop compile` again.';

/** ajv's code would `require` these from ajv, which a page cannot do, nor a project that does not itself depend on it. */
const HELPERS: Record<string, string> = {
  ucs2length: `function ucs2length(text) {
  let length = 0;
  for (const _ of text) length++;
  return length;
}`,
  equal: `function equal(a, b) {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b;
  const keys = Object.keys(a);
  if (Array.isArray(a) !== Array.isArray(b) || keys.length !== Object.keys(b).length) return false;
  return keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
}`,
};

// Each pattern holds a bare quote or an anchor, so none can match inside one of the schema's strings.
const EXPORTS = /^"use strict";module\.exports = (\w+);module\.exports\.default = \1;/;
const REQUIRE = /require\("ajv\/dist\/runtime\/(\w+)"\)\.default/g;
/** An `Issue` has no use for these two fields of an error. */
const UNREAD = /,schemaPath:"[^"\\]*",keyword:"[\w ]+"(?=,params:)/g;

/**
 * The source of a module whose default export is a `validator` for these schemas, written by ajv's standalone mode.
 */
export async function validatorModule(schemas: readonly JsonSchema[]): Promise<string> {
  const standalone = (await import('ajv/dist/standalone/index.js')).default.default;
  const { buildValidator } = await import('../plugins/ajv-build.ts');
  const helpers = new Set<string>();
  const entries: string[] = [];
  for (const schema of schemas) {
    const { ajv, validate } = buildValidator(schema, { code: { source: true } });
    const code = standalone(ajv, validate)
      .replace(EXPORTS, '')
      .replace(UNREAD, '')
      .replace(REQUIRE, (_, name) => {
        if (!HELPERS[name]) throw new Error(`This schema needs ajv's ${name} at run time.`);
        helpers.add(`${HELPERS[name]}\n\n`);
        return name;
      });
    entries.push(`    [${JSON.stringify(JSON.stringify(schema))}, (() => {${code};return ${validate.name};})()],\n`);
  }
  return `${GENERATED}

${[...helpers].join('')}let compiled;

export default function validator(schema) {
  compiled ??= new Map([
${entries.join('')}  ]);
  const validate = compiled.get(JSON.stringify(schema));
  if (!validate) throw new Error('${NOT_COMPILED}');
  return (value) => (validate(value) ? [] : validate.errors);
}
`;
}
