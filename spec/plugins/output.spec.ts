import t from 'tap';
import { z } from 'zod';
import { add, call, calls, delegate, failure, plan, results, setUp } from '../support.ts';

const total = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };

t.test("a child's final result is corrected, with no forced tool choice", async (t) => {
  const { agent, requests } = await setUp(
    t,
    {
      Go: [calls(delegate('adder', 'Sum')), { text: 'Ok' }],
      Sum: [
        call('add', { a: 1, b: 2 }),
        { text: '{"total":"three"}' },
        { text: 'Here:\n```json\n{ "total": 3 }\n```' },
      ],
    },
    { subagents: [{ name: 'adder', description: 'Adds.', tools: [add], output: total }] },
  );
  t.same(results(await agent.run('Go')), ['{"total":3}']);
  t.match(requests[1].messages[0].content, '{"total":0.5}');
  t.notMatch(requests[1].messages[0].content, 'properties');
  t.match(requests[3].messages.at(-1).content, /total: must be number/);
  t.notMatch(JSON.stringify(requests), /tool_choice|response_format/);
});

t.test('a Standard Schema gives its own value, also beside the closing write and on a resume', async (t) => {
  const output = z.object({ day: z.string().transform((day) => new Date(day)) });
  const { agent } = await setUp(t, [{ ...plan('x A'), text: '{"day":"2027-01-02"}' }, { text: '' }], { output });
  const result = await agent.run('Go');
  t.strictSame(result.output, { day: new Date('2027-01-02') });
  t.strictSame((await agent.resume({ journal: result.journal })).output, result.output);
});

t.test('a value that the model has withdrawn is not the result', async (t) => {
  const replies = [plan('> A'), { text: '{"total":1}' }, { text: 'No, it is two.' }, { text: '{"total":2}' }];
  const { agent } = await setUp(t, replies, { output: total });
  t.same((await agent.run('Go')).output, { total: 2 });
});

t.test('a bare list of fields is refused, since it would accept anything', async (t) => {
  const { agent } = await setUp(t, [{ text: '{}' }], { output: { total: z.number() } });
  t.match(await failure(agent.run('Go')), { code: 'config', message: /output schema.*z\.object/ });
});

t.test('corrections are bounded', async (t) => {
  const { agent } = await setUp(t, [{ text: 'Three' }, { text: '{}' }, { text: '[]' }], { output: total });
  t.match(await failure(agent.run('Go')), { code: 'no_answer', message: /output schema/ });
});

t.test('the example shows the shape, and what it cannot show is listed', async (t) => {
  const item = z.object({
    size: z.enum(['S', 'M']),
    count: z.int().min(1),
    note: z.string().describe('Why').optional(),
  });
  const { agent, requests } = await setUp(t, [{ text: '{"items":[]}' }], {
    output: z.object({ items: z.array(item) }),
  });
  await agent.run('Go');
  const [example, ...rules] = requests[0].messages[0].content.split('values: ')[1].split('\n\n')[0].split('\n');
  t.equal(example, '{"items":[{"size":"S","count":0,"note":"…"}]}');
  t.same(rules, [
    '.items[].size: {"enum":["S","M"]}',
    '.items[].count: {"minimum":1}',
    '.items[].note: optional, {"description":"Why"}',
  ]);
});

t.test('an integer that a number would round is not taken', async (t) => {
  const replies = [{ text: '{"id":1234567890123456789}' }, { text: '{"id":"1234567890123456789"}' }];
  const { agent } = await setUp(t, replies, { output: z.object({ id: z.union([z.number(), z.string()]) }) });
  t.equal((await agent.run('Go')).output.id, '1234567890123456789');
});
