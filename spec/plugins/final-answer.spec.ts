import t from 'tap';
import { add, call, failure, plan, results, setUp, spy } from '../support.ts';

const closing = (text) => ({ ...plan('x A'), text });
const sum = call('add', { a: 1, b: 2 });

for (const [name, replies, answer] of [
  ['an empty last turn', [plan('> A'), closing('It is 42.'), { text: '' }], 'It is 42.'],
  ['a last "Done."', [plan('> A'), closing('It is 42.'), { text: 'Done.' }], 'It is 42.\n\nDone.'],
  ['an exact repeat', [plan('> A'), closing('It is 42.'), { text: 'It is 42.' }], 'It is 42.'],
  ['text beside the first plan', [{ ...plan('> A'), text: 'On it.' }, plan('x A'), { text: '42' }], '42'],
  ['work after the closing write', [plan('> A'), closing('It is 2.'), sum, { text: 'It is 3.' }], 'It is 3.'],
  [
    'a reminder, then only ticks',
    [plan('> A'), { text: 'It is 42.' }, plan('x A'), { text: 'Done.' }],
    'It is 42.\n\nDone.',
  ],
  ['a reminder, then work', [plan('> A'), { text: 'It is 2.' }, sum, plan('x A'), { text: 'It is 3.' }], 'It is 3.'],
  [
    'a refused closing write',
    [plan('> A'), call('write_todos', {}, { text: '42' }), plan('x A'), { text: 'Done.' }],
    '42\n\nDone.',
  ],
  ['a call that never ran', [plan('> A'), closing('42'), call('nope'), { text: 'Done.' }], '42\n\nDone.'],
  ['a follow-up', [plan('x A'), { text: ' \n' }, { text: '42' }], '42'],
  ['only reasoning, then a follow-up', [{ text: '<think>Hm' }, { text: '<think>Hm</think>\n42' }], '42'],
  ['reasoning with no opening tag', [{ text: 'Hm.\n</think>\n\n42' }], '42'],
  [
    'a tag that is only mentioned',
    [{ text: 'Close it with </think> at the end.' }],
    'Close it with </think> at the end.',
  ],
  ['a tag that ends a line', [{ text: 'It ends with </think>\n\nStrip it.' }], 'It ends with </think>\n\nStrip it.'],
  [
    'call tags that are only mentioned',
    [{ text: 'Qwen wraps calls in <tool_call> tags, as for add.' }],
    'Qwen wraps calls in <tool_call> tags, as for add.',
  ],
  [
    'JSON that names no tool',
    [{ text: 'Use {"name": "ls", "arguments": {}}.' }],
    'Use {"name": "ls", "arguments": {}}.',
  ],
  ['a call that is only quoted', [{ text: 'Write `<tool_call>` before add.' }], 'Write `<tool_call>` before add.'],
]) {
  t.test(`the answer after ${name}`, async (t) => {
    const { agent } = await setUp(t, replies, { tools: [add] });
    t.equal((await agent.run('Go')).answer, answer);
  });
}

t.test('steering that arrives with the report does not replace it', async (t) => {
  for (const [first, answer] of [
    [closing('The report.'), 'The report.\n\nYou are welcome.'],
    [{ text: 'The report.' }, 'The report.\n\nYou are welcome.'],
    [{ text: 'The rep', finish: 'length' }, 'You are welcome.'],
  ]) {
    const reply = (_, { step }) => (step ? { text: 'You are welcome.' } : (run.send('Also, thanks') ?? first));
    const run = (await setUp(t, reply)).agent.stream('Go');
    t.equal((await run.result).answer, answer);
  }
});

t.test('no answer after one follow-up is a failure, and a resume asks again', async (t) => {
  const { agent, requests } = await setUp(t, [{ ...plan('> A'), text: 'On it.' }, plan('x A'), {}, {}, { text: '42' }]);
  const error = await failure(agent.run('Go'));
  t.equal(error.code, 'no_answer');
  t.equal(requests.length, 4);
  t.equal((await agent.resume({ journal: error.partial.journal })).answer, '42');
});

for (const api of ['chat', 'responses']) {
  for (const [code, reply] of [
    ['truncated', { text: 'The answer is', finish: 'length' }],
    ['truncated', { reasoning: 'Let me see', finish: 'length' }],
    ['refused', { refusal: 'I cannot help.' }],
    ['refused', { ...sum, finish: 'content_filter' }],
    ['refused', { status: 400, error: { code: 'content_filter', message: 'Filtered' } }],
  ]) {
    t.test(`${api}: ${JSON.stringify(reply)} is ${code}, and can be resumed`, async (t) => {
      const { agent } = await setUp(t, [reply, { text: 'Whole.' }], { tools: [add] }, { model: { api } });
      const error = await failure(agent.run('Go'));
      t.equal(error.code, code);
      t.same(results(error.partial), []);
      t.equal((await agent.resume({ journal: error.partial.journal })).answer, 'Whole.');
    });
  }
}

t.test('cut-off arguments never run, and are not retried for ever', async (t) => {
  const [write, seen] = spy('write');
  const half = (finish, text = 'Hel') => call('write', `{"text":"${text}`, { finish });
  const second = {
    calls: [
      { name: 'write', args: { n: 1 } },
      { name: 'write', args: '' },
    ],
    finish: 'length',
  };
  const replies = [half('length'), half('tool_calls'), second, half('length', 'a'), half('length', 'b')];
  const { agent } = await setUp(t, replies, { tools: [write] });
  const error = await failure(agent.run('Go'));
  t.equal(error.code, 'truncated');
  t.same(seen, [{ n: 1 }], 'only the call that was whole ran');
  t.match(results(error.partial), [/output limit/, /not a valid JSON.*"Hel/, 'ok', /output limit/]);
});

t.test('a reply that ends exactly at the output cap is taken to be cut off', async (t) => {
  const [write, seen] = spy('write');
  const replies = [
    call('write', {}, { usage: { outputTokens: 50 } }),
    { text: 'In the vast', usage: { outputTokens: 50 } },
  ];
  const { agent } = await setUp(t, replies, { tools: [write] }, { model: { body: { max_tokens: 50 } } });
  const error = await failure(agent.run('Go'));
  t.match([error.code, ...results(error.partial)], ['truncated', /output limit/]);
  t.same(seen, []);
});

for (const text of [
  'Sure.\n<tool_call>\n{"name": "add", "arguments": {"a": 1, "b": 2}}\n</tool_call>',
  '<function=add>\n<parameter=a>1</parameter>\n</function>',
  '<|tool_calls_section_begin|><|tool_call_begin|>functions.add:0',
  'I will add them. {"name": "add", "arguments": {"a": 1, "b": 2}}',
  '好的，我来计算：{"arguments": {"a": 1, "b": 2}, "name": "add"}',
  '[TOOL_CALLS]add{"a": 1}',
  '{"name": "add", "parameters": {"a": 1, "b": 2}}',
  '```json\n[{"name": "add", "arguments": {}}]\n```',
]) {
  t.test(`a call written as ${text.slice(0, 20).replace(/\W/g, ' ')} is corrected`, async (t) => {
    const { agent, requests } = await setUp(t, [{ text }, sum, { text }, { text }], { tools: [add] });
    const error = await failure(agent.run('Go'));
    t.match(requests[1].messages.at(-1), { role: 'user', content: /as text/ });
    t.same(results(error.partial), ['3'], 'only the real call ran');
    t.match(error, { code: 'no_answer', message: /tool-call parser/ });
  });
}

t.test('an answer that pretends that a call ran is no success, even on a resume', async (t) => {
  const replies = [
    { text: '<tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>' },
    { text: 'It is 147485.' },
  ];
  const { agent } = await setUp(t, [...replies, { text: 'Still 147485.' }, sum, { text: '3' }], { tools: [add] });
  const { code, partial } = await failure(agent.run('Go'));
  t.equal(code, 'no_answer');
  t.equal((await failure(agent.resume({ journal: partial.journal }))).code, 'no_answer');
  t.equal((await agent.resume({ journal: partial.journal })).answer, '3');
});
