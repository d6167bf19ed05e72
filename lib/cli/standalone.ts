import { buildValidator } from '../core/ajv.ts';
import type { JsonSchema } from '../core/index.ts';

/**
 * The source of a module whose default export is a `validator` for these schemas, written by ajv's standalone mode.
 * `keyOf` gives the expression by which the module knows a schema: its JSON text, unless the caller has a better one.
 */
export async function validatorModule(
  schemas: readonly JsonSchema[],
  keyOf = (json: string, _index: number) => JSON.stringify(json),
): Promise<string> {
  const standalone = (await import('ajv/dist/standalone/index.js')).default.default;
  const imports = new Set<string>();
  const entries: string[] = [];
  for (const [index, schema] of schemas.entries()) {
    const { ajv, validate } = await buildValidator(schema, { code: { source: true } });
    // ajv writes CommonJS, even for the helpers that its own ESM output needs.
    const code = standalone(ajv, validate).replace(
      /require\("(ajv\/dist\/runtime\/(\w+))"\)\.default/g,
      (_, path, name) => {
        imports.add(`import ${name} from '${path}.js';`);
        return `(${name}.default ?? ${name})`;
      },
    );
    entries.push(`  [${keyOf(JSON.stringify(schema), index)}, (module) => { ${code} }],`);
  }
  return `// Generated from JSON Schemas. Do not edit.
${[...imports].join('\n')}
const compiled = () => new Map([
${entries.join('\n')}
]);

export default function validator(schema) {
  const load = compiled().get(JSON.stringify(schema));
  if (!load) throw new Error('No validator was compiled for this schema. Run \`deeploop compile\` again.');
  const module = {};
  load(module);
  const validate = module.exports;
  return (value) => (validate(value) ? [] : validate.errors);
}
`;
}
