// With stand-in clients. scripts/mcp runs the official clients and servers.

import t from 'tap';
import { mcp } from '../../lib/plugins/mcp.ts';
import { call, calls, failure, never, ofType, results, setUp, toolNames } from '../support.ts';

const tool = (name, inputSchema = { type: 'object' }, more = {}) => ({ name, inputSchema, ...more });
const text = (text) => ({ content: [{ type: 'text', text }] });
const clientOf = (tools, answer = ({ name }) => text(name)) => ({
  listTools: async () => ({ tools }),
  callTool: async (params, options) => answer(params, options),
});
const namesOf = async (client, options) => (await mcp(client, options)).tools.map(({ name }) => name);

async function perform(t, client, ...steps) {
  const context = await setUp(t, [calls(...steps), { text: 'Done.' }], { plugins: [await mcp(client)] });
  return { ...context, results: results(await context.agent.run('Go.', { onEvent: context.onEvent })) };
}

t.test('names become legal and distinct, in any order, and calls reach the original', async (t) => {
  const originals = ['a.b', 'a_b', 'c.d', 'x'.repeat(100), `${'x'.repeat(99)}y`, '查询', '写入', 'task'];
  const tools = originals.map((name) => tool(name));
  const names = await namesOf(clientOf(tools));
  t.match(names, [/^a_b_\w+$/, /^a_b$/, /^c_d$/]);
  t.same(await namesOf(clientOf(tools.toReversed())), names.toReversed());
  t.same((await perform(t, clientOf(tools), ...names.map((name) => [name]))).results, originals);
});

t.test('draft-07 and 2020-12 schemas are accepted and enforced', async (t) => {
  const schema = ($schema, defs, pair) => ({
    $schema,
    type: 'object',
    'x-vendor': { any: 'thing' },
    properties: { id: { $ref: `#/${defs}/id` }, pair: { type: 'array', [pair]: [{ type: 'number' }] } },
    [defs]: { id: { type: 'string', format: 'made-up' } },
  });
  const client = clientOf([
    tool('old', schema('http://json-schema.org/draft-07/schema#', 'definitions', 'items')),
    tool('new', schema('https://json-schema.org/draft/2020-12/schema', '$defs', 'prefixItems')),
  ]);
  const steps = ['old', 'new'].flatMap((name) =>
    [{ id: 'a', pair: [1] }, { id: 1 }, { pair: ['a'] }].map((args) => [name, args]),
  );
  const refused = [/id: must be string/, /pair.0: must be number/];
  t.match((await perform(t, client, ...steps)).results, [/^old$/, ...refused, /^new$/, ...refused]);
});

t.test('a bad tool is reported, and the rest work', async (t) => {
  const bad = [
    tool('shorthand', { properties: { a: 'string' } }),
    tool('type', { properties: { a: { type: 'text' } } }),
    tool('ref', { properties: { a: { $ref: '#/$defs/missing' } } }),
    tool('array', { type: 'array' }),
    tool('text', 'object'),
    tool('job', {}, { execution: { taskSupport: 'required' } }),
    tool('good'),
    tool(undefined),
  ];
  const client = clientOf([tool('good'), { name: 'bare' }, ...bad]);
  const { results, requests, events } = await perform(t, client, ['good'], ['bare']);
  t.same(results, ['good', 'bare']);
  t.same(toolNames(requests[0]).sort(), ['bare', 'good', 'task', 'write_todos']);
  const warnings = ofType(events, 'warning').map(({ message }) => message);
  t.match(
    warnings,
    bad.map(({ name }) => `Skipped the MCP tool "${name}": `),
  );
  t.match(warnings[0], '#/properties/a must be a schema');
});

t.test('follows pages, but not for ever', async (t) => {
  const paged = (last) => ({
    listTools: async ({ cursor = '0' } = {}) => ({
      tools: [tool(`t${cursor}`)],
      nextCursor: cursor === last ? undefined : `${+cursor + 1}`,
    }),
  });
  t.same(await namesOf(paged('2')), ['t0', 't1', 't2']);
  await t.rejects(mcp(paged()), /had not ended/);
});

t.test('isError and a throw are error results, and their siblings finish', async (t) => {
  const answers = {
    flagged: () => ({ ...text('No such row.'), isError: true }),
    thrown: () => Promise.reject(new Error('Connection closed')),
    fine: () => text('ok'),
  };
  const client = clientOf(
    Object.keys(answers).map((name) => tool(name)),
    ({ name }) => answers[name](),
  );
  const { results, events } = await perform(t, client, ['flagged'], ['thrown'], ['fine']);
  t.match(results, [/^Error: No such row.$/, /^Error: Connection closed$/, /^ok$/]);
  t.equal(ofType(events, 'tool.finished').filter(({ isError }) => isError).length, 2);
});

t.test('every kind of content becomes text, and media a short note', async (t) => {
  const data = Buffer.alloc(100_000).toString('base64');
  const content = [
    { type: 'text', text: 'Here:' },
    { type: 'image', mimeType: 'image/png', data },
    { type: 'resource', resource: { uri: 'demo://a', text: 'Inside' } },
    { type: 'resource', resource: { uri: 'demo://b', mimeType: 'application/zip', blob: data } },
    { type: 'resource_link', name: 'C', uri: 'demo://c' },
  ];
  const answers = {
    mixed: { content, structuredContent: { data } },
    structured: { content: [], structuredContent: { n: 0 } },
  };
  const client = clientOf([tool('mixed'), tool('structured')], ({ name }) => answers[name]);
  const [mixed, structured] = (await perform(t, client, ['mixed'], ['structured'])).results;
  t.same(mixed.split('\n'), [
    'Here:',
    '[image: image/png, 100000 bytes, not shown]',
    '[demo://a]',
    'Inside',
    '[resource: demo://b, application/zip, 100000 bytes, not shown]',
    '[resource_link: C, demo://c]',
  ]);
  t.equal(structured, '{"n":0}');
});

t.test('an abort reaches a client of either shape', async (t) => {
  for (const shape of [
    (hang) => (_, options) => hang(options),
    (hang) =>
      (_, _schema = {}, options) =>
        hang(options),
  ]) {
    const controller = new AbortController();
    let given: AbortSignal;
    const callTool = shape(({ signal }) => {
      given = signal;
      controller.abort();
      return never();
    });
    const { agent } = await setUp(t, [call('slow')], {
      plugins: [await mcp({ ...clientOf([tool('slow')]), callTool })],
    });
    t.equal((await failure(agent.run('Go.', { signal: controller.signal }))).code, 'aborted');
    t.ok(given.aborted);
  }
});

t.test('options, and the read-only hint', async (t) => {
  const client = clientOf([tool('get', {}, { annotations: { readOnlyHint: true } }), tool('put')]);
  t.same(
    (await mcp(client)).tools.map(({ replayable }) => replayable),
    [true, false],
  );
  t.same(await namesOf(client, { prefix: 'db.', tools: ['put'] }), ['db_put']);
  t.same(await namesOf(client, { tools: ({ annotations }) => annotations?.readOnlyHint }), ['get']);
  await t.rejects(mcp(client, { tools: ['got'] }), /no tool "got". It has: get, put/);
  await t.rejects(mcp(client, { prefx: 'a' }), /no option "prefx"/);
  await t.rejects(mcp({}), /needs a connected MCP client/);

  const plugins = [await mcp(client, { validator: () => () => [{ message: 'Refused by mine' }] })];
  const { agent } = await setUp(t, [call('get'), { text: 'Done.' }], { plugins });
  t.match(results(await agent.run('Go.')), [/Refused by mine/]);
});
