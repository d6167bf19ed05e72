// `deeploop compile`: validators written ahead of time, for runtimes that forbid code generation.

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { type JsonSchema, Schema } from '../index.ts';
import { printable } from '../progress/index.ts';
import { loadModule } from './agent.ts';
import { GENERATED, NOT_COMPILED, validatorModule } from './standalone.ts';

const HELP = `Usage: deeploop compile <module…> [options]

Writes a validator for the JSON Schemas of the agents, tools and schemas that the
modules export, alone or in arrays and objects. It needs no eval and has no
imports. Each module is run, and may import the file that is yet to be written:

  import validator from './validators.js';
  export default createAgent({ model, tools, validator });

Options:
  -o, --out <file>  A .js or .mjs file, with its types beside it, or a .ts or .mts
                    file (default: validators.js, beside the first module)
      --check       Write nothing, and fail if the file is out of date
  -h, --help        Show this help

Exit status: 0 on success, 1 if --check fails, 2 on any other error.`;

const OPTIONS = {
  out: { type: 'string', short: 'o' },
  check: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** Takes the arguments after `compile`, and resolves with the exit status. */
export async function compile(argv: string[]): Promise<number> {
  try {
    const { values, positionals: modules } = parseArgs({ args: argv, options: OPTIONS, allowPositionals: true });
    if (values.help) {
      console.log(HELP);
      return 0;
    }
    if (!modules[0]) throw new Error('Name a module that exports an agent, tools or schemas. See --help.');
    const out = values.out ?? join(dirname(modules[0]), 'validators.js');
    const missing = modules.find((file) => !existsSync(file));
    if (missing) throw new Error(`There is no file ${missing}.`);
    return await (values.check ? check : write)(modules, out);
  } catch (error) {
    const advice = 'It starts a run as it loads. Export the agent or its tools from a module that does not.';
    console.error(`deeploop compile: ${printable((error as Error).message.replace(NOT_COMPILED, advice))}`);
    return 2;
  }
}

async function write(modules: string[], out: string): Promise<number> {
  const empty = await filesFor(out, []);
  for (const [file] of empty) {
    if (textOf(file)?.includes(GENERATED) === false) {
      throw new Error(`${file} was not written by this command. Move it, or choose another --out.`);
    }
  }
  // On the first run, the modules import a validator that knows no schema.
  const isNew = !existsSync(out);
  if (isNew) save(empty.slice(0, 1));
  const schemas = await schemasOf(modules).finally(() => isNew && rmSync(out));
  save(await filesFor(out, schemas));
  console.log(`Wrote ${out}, for ${schemas.length} ${schemas.length === 1 ? 'schema' : 'schemas'}.`);
  return 0;
}

async function check(modules: string[], out: string): Promise<number> {
  const files = await filesFor(out, existsSync(out) ? await schemasOf(modules) : []);
  const stale = files.find(([file, text]) => textOf(file) !== text);
  if (stale) console.error(`deeploop compile: ${stale[0]} is out of date. Run this again without --check.`);
  return stale ? 1 : 0;
}

type File = [path: string, text: string];

/** The module first. */
async function filesFor(out: string, schemas: JsonSchema[]): Promise<File[]> {
  if (!/(?<!\.d)\.m?[jt]s$/.test(out)) throw new Error(`--out must be a .js, .mjs, .ts or .mts file, not ${out}.`);
  const code = await validatorModule(schemas);
  const type = "import('deeploop').Validator";
  if (out.endsWith('ts')) {
    const typed = code.replace(
      /^export default function validator\(schema\)/m,
      `export default validator as ${type};\n\nfunction validator(schema)`,
    );
    return [[out, `// @ts-nocheck\n${typed}`]];
  }
  const types = `${GENERATED}\n\ndeclare const validator: ${type};\nexport default validator;\n`;
  return [
    [out, code],
    [out.replace(/\.(m?)js$/, '.d.$1ts'), types],
  ];
}

/** git may have changed the line ends. */
const textOf = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8').replaceAll('\r\n', '\n') : undefined);

function save(files: File[]): void {
  for (const [file, text] of files) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}

/** Each schema once. Rejects if one is malformed, or if a module has none. */
async function schemasOf(modules: string[]): Promise<JsonSchema[]> {
  const found = new Map<string, JsonSchema>();
  for (const file of modules) {
    const exported = Object.entries(await loadModule(file)).flatMap(([name, value]) => [
      ...schemasIn(value, [name], new Set()),
    ]);
    if (!exported.length) {
      throw new Error(
        `${file} exports no agent, tool or schema with a JSON Schema. A Standard Schema needs no compiling.`,
      );
    }
    for (const [path, schema] of exported) {
      await schema.compile().catch((error: Error) => {
        throw new Error(`The schema at ${path.join('.')} in ${file} cannot be used. ${error.message}`);
      });
      found.set(JSON.stringify(schema.json), schema.json);
    }
  }
  return [...found.values()];
}

const looksLikeSchema = (value: Record<string, unknown>) =>
  [value.type]
    .flat()
    .some((type) => typeof type === 'string' && /^(object|array|string|number|integer|boolean|null)$/.test(type)) ||
  ['~standard', '$schema', '$ref', 'properties', 'anyOf', 'oneOf', 'allOf', 'enum'].some((key) => key in value);

function* schemasIn(
  value: unknown,
  path: string[],
  seen: Set<unknown>,
  isSchema = false,
): Generator<[string[], Schema]> {
  if (Object(value) !== value || (!isSchema && seen.has(value))) return;
  seen.add(value);
  const object = value as Record<string, unknown>;
  if (isSchema || looksLikeSchema(object)) {
    const schema = new Schema(object);
    if (!schema.validatesItself) yield [path, schema];
  } else if (typeof object.resume === 'function' && Array.isArray(object.schemas)) {
    for (const [index, schema] of object.schemas.entries())
      yield* schemasIn(schema, [...path, 'schemas', `${index}`], seen, true);
  } else if (typeof object.run === 'function') {
    yield* schemasIn(object.parameters, [...path, 'parameters'], seen, true);
  } else if (Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    for (const [key, child] of Object.entries(object)) yield* schemasIn(child, [...path, key], seen);
  }
}
