import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import t from 'tap';
import { validatorModule } from '../../lib/cli/standalone.ts';
import { compileWithAjv } from '../../lib/plugins/ajv.ts';

const lib = (path) => new URL(`../../lib/${path}`, import.meta.url);
const IMPORTS = `import { createAgent, defineTool, openai } from '${lib('index.ts')}';\n`;
const objectWith = (name) => ({ type: 'object', properties: { [name]: { type: 'number' } }, required: [name] });
const schema = (name) => JSON.stringify(objectWith(name));
const tool = (name) => `defineTool({ name: '${name}', parameters: ${schema(name)}, run() {} })`;

function project(t, files) {
  const cwd = mkdtempSync(join(tmpdir(), 'deeploop-compile-'));
  t.teardown(() => rmSync(cwd, { recursive: true, force: true }));
  const write = (name, text) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  };
  for (const [name, text] of Object.entries({ 'package.json': '{ "type": "module" }', ...files })) write(name, text);
  const command = [`--import=${import.meta.resolve('tsx')}`, fileURLToPath(lib('cli/bin.ts')), 'compile'];
  return {
    write,
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
    has: (name) => existsSync(join(cwd, name)),
    list: () => readdirSync(cwd).sort(),
    load: async (name) => (await import(pathToFileURL(join(cwd, name)).href)).default,
    compile: (...args) =>
      new Promise((resolve) => {
        execFile(process.execPath, [...command, ...args], { cwd }, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, stdout, stderr }),
        );
      }),
  };
}

function checks(t, validator, names) {
  for (const name of names) {
    const issuesOf = validator(objectWith(name));
    t.same(issuesOf({ [name]: 1 }), []);
    t.match(issuesOf({ [name]: '1' }), [{ instancePath: `/${name}`, message: 'must be number' }]);
  }
}

t.test('an agent that imports the file yet to be written, from the first run to a stale one', async (t) => {
  const agentWith = (name) => `${IMPORTS}import validator from './validators.js';
    export default createAgent({
      model: openai({ model: 'scripted' }),
      tools: [${tool('a')}],
      subagents: [{ name: 'child', description: 'A child.', tools: [${tool(name)}] }],
      output: ${schema('c')},
      validator,
    });`;
  const { compile, load, read, write, has } = project(t, { 'src/agent.js': agentWith('b') });
  t.match(await compile('src/agent.js', '--check'), { status: 1, stderr: /validators\.js is out of date/ });
  t.notOk(has('src/validators.js'));

  t.match(await compile('src/agent.js'), { status: 0, stdout: /^Wrote src.validators\.js, for 3 schemas/ });
  const validator = await load('src/validators.js');
  checks(t, validator, ['a', 'b', 'c']);
  t.throws(() => validator(objectWith('other')), /deeploop compile/, 'an unknown schema is never let through');
  t.match(read('src/validators.d.ts'), "validator: import('deeploop').Validator");

  const written = read('src/validators.js').replaceAll('\n', '\r\n');
  write('src/validators.js', written);
  t.match(await compile('src/agent.js', '--check'), { status: 0 }, 'CRLF is no change');
  write('src/agent.js', agentWith('d'));
  t.match(await compile('src/agent.js', '--check'), { status: 1 });
  t.equal(read('src/validators.js'), written);
  t.match(await compile('src/agent.js'), { status: 0 });
  t.match(read('src/validators.js'), '"/d"');
});

t.test('tools and schemas, alone or nested, from several modules, into TypeScript', async (t) => {
  const { compile, load, list } = project(t, {
    'tools.ts': `${IMPORTS}import validator from './checks.ts';
      export const a = { ...${tool('a')}, validator };
      export const plugin = { name: 'mine', tools: [a, ${tool('b')}, defineTool({ name: 'bare', run() {} })] };
      export const standard = { '~standard': { vendor: 'x', validate() {}, jsonSchema: { input: () => (${schema('x')}) } } };
      export const settings: object = { type: 'production', cache: new Map(), nothing: null };
      Object.assign(settings, { settings });`,
    'schemas.js': `export const properties = { c: ${schema('c')}, again: ${schema('a')} }; export default ${schema('d')};`,
  });
  t.match(await compile('tools.ts', 'schemas.js', '-o', 'checks.ts'), { status: 0, stdout: /for 4 schemas/ });
  checks(t, await load('checks.ts'), ['a', 'b', 'c', 'd']);
  t.same(list(), ['checks.ts', 'package.json', 'schemas.js', 'tools.ts']);
});

t.test('a mistake is named, and changes no file', async (t) => {
  const { compile, list, read } = project(t, {
    'good.js': `export default ${schema('a')};`,
    'throws.js': "throw new Error('No database.');",
    'empty.js': 'export const answer = 42;',
    'malformed.js': "export const tools = [{ name: 'x', run() {}, parameters: { properties: { a: 'string' } } }];",
    'runs.js': `${IMPORTS}import validator from './validators.js';
      await createAgent({ model() {}, tools: [${tool('a')}], validator }).run('Go.');`,
    'mine.d.mts': 'export {};',
  });
  const before = list();
  for (const [args, stderr] of [
    [[], /Name a module/],
    [['absent.js'], /no file absent\.js/],
    [['throws.js'], /Cannot load throws\.js: No database/],
    [['runs.js'], /starts a run as it loads/],
    [['empty.js'], /empty\.js exports no agent, tool or schema/],
    [['malformed.js'], /tools\.0\.parameters in malformed\.js.*#\/properties\/a must be a schema/],
    [['good.js', '-o', 'good.js'], /good\.js was not written by this command/],
    [['good.js', '-o', 'mine.mjs'], /mine\.d\.mts was not written by this command/],
    [['good.js', '-o', 'out.json'], /--out must be/],
  ]) {
    t.match(await compile(...args), { status: 2, stdout: /^$/, stderr }, args.join(' '));
  }
  t.same(list(), before);
  t.equal(read('good.js'), `export default ${schema('a')};`);
  t.match(await compile('--help'), { status: 0, stdout: /^Usage: deeploop compile/ });
});

t.test('a compiled validator needs no import, and finds the issues that ajv does', async (t) => {
  const lookalike = 'require("ajv/dist/runtime/equal").default,schemaPath:"#",keyword:"type",params:{} $& `';
  const schemas = [
    { type: 'string', minLength: 2, maxLength: 3, pattern: '^[^\\-]' },
    { enum: [lookalike, [1], { a: 1 }, null] },
    { const: { a: [] } },
    { type: 'array', uniqueItems: true },
    { type: 'array', items: [{ type: 'number' }], additionalItems: false },
    { $id: 'same', type: 'object', additionalProperties: { $ref: '#' } },
    { $id: 'same', $ref: '#/$defs/a', $defs: { a: { type: 'array', items: { $ref: '#/$defs/a' } } } },
    { anyOf: [objectWith('a'), objectWith('"\\')], unevaluatedProperties: false },
  ];
  const code = await validatorModule(schemas);
  const validator = (await import(`data:text/javascript,${encodeURIComponent(code)}`)).default;
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 'a', '😀', '😀😀😀', '-ab', lookalike),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', '0', '"\\'), tie('value'), { maxKeys: 2, noNullPrototype: true }),
    ),
  }));
  const values = [...(await fc.sample(value, { seed: 1, numRuns: 1000 })), [[1], [1]], [[], {}], { a: [] }, { a: {} }];
  const essence = (issues) => issues.map(({ instancePath, message, params }) => [instancePath, message, params]);
  for (const each of schemas) {
    const [expected, actual] = [await compileWithAjv(each), validator(each)];
    const verdicts = values.map((one) => essence(expected(one)));
    t.ok(verdicts.some((issues) => issues.length) && verdicts.some((issues) => !issues.length), 'both outcomes occur');
    t.equal(JSON.stringify(values.map((one) => essence(actual(one)))), JSON.stringify(verdicts));
  }
});
