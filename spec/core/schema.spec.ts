import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { createAgent, Schema } from 'deeploop';
import t from 'tap';
import * as v from 'valibot';
import { z } from 'zod';
import { call, calls, failure, results, setUp, spy } from '../support.ts';

const object = (properties, more) => ({ type: 'object', properties, ...more });

for (const [vendor, parameters] of Object.entries({
  'JSON Schema': object(
    { tags: { type: 'array', items: { type: 'string' } }, raw: { type: 'string' } },
    { required: ['tags'] },
  ),
  Zod: z.object({ tags: z.array(z.string()), raw: z.string().optional() }),
  Valibot: toStandardJsonSchema(v.object({ tags: v.array(v.string()), raw: v.optional(v.string()) })),
})) {
  t.test(`one tool in ${vendor}`, async (t) => {
    const [tag, seen] = spy('tag', undefined, { parameters });
    const turn = calls(['tag', { tags: ['a'] }], ['tag', { tags: [1] }], ['tag', { tags: '["b"]', raw: '["text"]' }]);
    const { agent, requests } = await setUp(t, [turn, { text: 'Ok' }], { tools: [tag] });
    t.match(results(await agent.run('Go'))[1], /Invalid arguments: tags\.0: /);
    t.strictSame(seen, [{ tags: ['a'] }, { tags: ['b'], raw: '["text"]' }], 'only what the schema refuses is decoded');
    t.match(requests[0].tools[0].function.parameters, { properties: { tags: { type: 'array' } }, $schema: undefined });
  });
}

t.test('a tool gets what a Standard Schema makes of the arguments, and blank arguments mean none', async (t) => {
  const [page, seen] = spy('page', undefined, {
    parameters: z.object({
      n: z
        .number()
        .default(1)
        .refine(async (n) => n > 0),
    }),
  });
  const { agent } = await setUp(
    t,
    [calls(['page', ''], ['page', { n: 0 }], ['page', '"{\\"n\\":2}"']), { text: 'Ok' }],
    { tools: [page] },
  );
  await agent.run('Go');
  t.same(seen, [{ n: 1 }, { n: 2 }]);
});

t.test('a schema that cannot be shown to the model throws at creation', async (t) => {
  const create = (parameters) => () =>
    createAgent({ model: () => {}, tools: [spy('x', undefined, { parameters })[0]] });
  t.throws(create(v.object({})), /Tool "x".*valibot.*toStandardJsonSchema/);
  t.throws(create(z.object({ at: z.date() })), /Tool "x".*Date/);
});

t.test('both dialects are checked, and annotations are ignored', async (t) => {
  const number = { type: 'number' };
  for (const [schema, good, bad] of [
    [{ $schema: 'http://json-schema.org/draft-07/schema#', items: [number], additionalItems: false }, [1], [1, 2]],
    [{ $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [number], items: false }, [1], ['a']],
    [object({ n: { $ref: '#/definitions/n' } }, { definitions: { n: number } }), { n: 1 }, { n: 'a' }],
    [object({ n: { $ref: '#/$defs/n' } }, { $defs: { n: number }, unevaluatedProperties: false }), { n: 1 }, { m: 1 }],
    [{ dependencies: { a: ['b'] } }, { a: 1, b: 1 }, { a: 1 }],
    [{ ...number, id: 'old', $id: 'same', 'x-vendor': 1, format: 'unheard-of', $async: true }, 1, 'a'],
    [{ type: 'string', $id: 'same', pattern: '^[\\w\\_]\\-$' }, 'a-', 'a'],
    [{ nullable: true, enum: [1] }, 1, 2],
    [object({ constructor: number }, { required: ['toString'] }), { toString: 1 }, {}],
  ]) {
    t.notOk((await new Schema(schema).check(good)).problem, JSON.stringify(schema));
    t.ok((await new Schema(schema).check(bad)).problem);
  }
});

t.test('strings are decoded at any depth, and leave prototypes alone', async (t) => {
  const schema = new Schema(object({ 'a/b': object({ list: { type: 'array' } }) }));
  const given = JSON.parse('{"__proto__":{"polluted":1},"a/b":"{\\"list\\":\\"[1]\\"}"}');
  const { value } = await schema.check(given);
  t.same(value['a/b'], { list: [1] });
  t.equal(value.polluted, undefined);
  t.type(given['a/b'], 'string');
});

for (const [parameters, message] of [
  [object({ a: 'string' }), /#\/properties\/a must be a schema/],
  [object({ a: { type: 'strng' } }), /strng/],
  [object({ a: { type: 'array', items: 'string' } }), /items must be a schema/],
  [object({}, { required: 'a' }), /required/],
  [object({ a: { $ref: '#/$defs/gone' } }), /gone/],
  [{ a: { type: 'string' } }, /type: 'object'/],
  [{ a: z.string() }, /z\.object/],
  [object({ a: z.string().min(5) }), /properties\/a is a Standard Schema/],
  [{ type: 'string' }, /type: 'object'/],
]) {
  t.test(`${JSON.stringify(parameters).slice(0, 80)} fails the first run, even in a sub-agent`, async (t) => {
    const subagents = [{ name: 'sub', description: 'Sub.', tools: [spy('bad', undefined, { parameters })[0]] }];
    const [good, ran] = spy('good');
    const { agent } = await setUp(t, () => call('good'), { subagents, tools: [good] });
    const error = await failure(agent.run('Go'));
    t.same(ran, []);
    t.match(error, { code: 'config', message: /tool "bad"/ });
    t.match(error.message, message);
  });
}

t.test('a validator takes the place of ajv', async (t) => {
  const [even, seen] = spy('even', undefined, { parameters: object({ n: { type: 'number' } }) });
  const validator =
    () =>
    ({ n }) =>
      n % 2 ? [{ path: ['n'], message: 'is odd' }] : [];
  const { agent } = await setUp(t, [call('even', { n: 1 }), call('even', { n: 2 }), { text: 'Ok' }], {
    tools: [even],
    validator,
  });
  t.same(results(await agent.run('Go')), ['Error: Invalid arguments: n: is odd', 'ok']);
  t.same(seen, [{ n: 2 }]);
});

for (const [kind, parameters] of Object.entries({
  JSON: object(
    { n: { type: 'number' }, on: { type: 'boolean' }, id: { type: 'string' }, or: { type: ['string', 'null'] } },
    { required: ['n'] },
  ),
  Zod: z.object({ n: z.number(), on: z.boolean().optional(), id: z.string().optional(), or: z.string().nullish() }),
})) {
  t.test(`${kind}: quotes and nulls are undone only where the schema refuses them`, async (t) => {
    const check = (args) => new Schema(parameters).check(args);
    t.strictSame((await check({ n: '200', on: 'true', id: '007', or: null })).value, {
      n: 200,
      on: true,
      id: '007',
      or: null,
    });
    t.strictSame((await check({ n: 1, on: null, id: null })).value, { n: 1 });
    for (const n of [null, '', '0x10', '1,5', '1e999', '9007199254740993', 'true'])
      t.match((await check({ n })).problem, /^n: /, `${n}`);
    t.match((await check({ n: '1', on: 'maybe' })).problem, /on: /);
  });
}
