import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent, memoryJournal } from 'deeploop';
import { createLoop, defineTool } from 'deeploop/core';
import { fileJournal } from 'deeploop/node';
import { chat } from 'deeploop/openai';
import * as plugins from 'deeploop/plugins';
import t from 'tap';
import { z } from 'zod';
import { add, call, calls, delegate, failure, list, ofType, plan, results, scripted, spy } from '../support.ts';

const { ajv, approval, task, todos } = plugins;
const pay = (paid) =>
  defineTool({
    name: 'pay',
    parameters: z.object({ to: z.string(), cents: z.number().default(500) }),
    run: (args) => paid.push(args) && 'Paid.',
  });

async function kernel(t, replies, options, apiKey) {
  const { server, ...rest } = await scripted(t, replies);
  const model = chat({ model: 'scripted', baseURL: `${server.url}/`, apiKey });
  return { ...rest, server, model, agent: createLoop({ model, ...options }) };
}

t.test('the kernel plans, delegates, checks arguments, pauses and resumes', async (t) => {
  const paid = [];
  const subagents = [{ name: 'clerk', description: 'Pays.', instructions: 'You pay.', tools: [pay(paid)] }];
  const { agent, requests } = await kernel(
    t,
    {
      Go: [plan('> Pay'), calls(delegate('clerk', 'Job')), plan('x Pay'), { text: 'All paid.' }],
      Job: [call('pay', { to: 5 }), call('pay', { to: 'Ada' }), { text: 'Paid.' }],
    },
    { plugins: [approval({ tools: ['pay'] }), todos(), task({ subagents })] },
  );
  const { asks, journal } = await agent.run('Go');
  t.match([asks, paid.length], [[{ path: ['main', 'clerk'], args: { to: 'Ada', cents: 500 } }], 0]);
  t.match(requests[3].messages, [
    { content: /^You pay\.$/ },
    { content: 'Job' },
    {},
    { content: /Invalid arguments: to/ },
  ]);

  const answers = { [asks[0].id]: { decision: 'approve' } };
  const stream = agent.stream({ journal: memoryJournal(JSON.parse(JSON.stringify(journal))), answers });
  let text = '';
  for await (const event of stream) if (event.type === 'text' && event.path.length === 1) text += event.text;
  t.match(await stream.result, { answer: text, todos: list('x Pay'), usage: { modelCalls: 7 } });
  t.same([text, paid], ['All paid.', [{ to: 'Ada', cents: 500 }]]);
});

t.test("its general-purpose has the parent's instructions and tools, less task", async (t) => {
  const replies = {
    Go: [calls(delegate('general-purpose', 'Job')), { text: 'Ok' }],
    Job: [call('add', { a: 1, b: 2 }), { text: '3' }],
  };
  const { agent, requests } = await kernel(t, replies, {
    instructions: 'Add.',
    tools: [add],
    validator: ajv,
    plugins: [task()],
  });
  await agent.run('Go');
  t.match(requests[2], { tools: { length: 1 }, messages: [{ content: 'Add.' }, {}, {}, { content: '3' }] });
});

t.test('it is never silently wrong', async (t) => {
  const key = 'a-secret-key';
  for (const [reply, code, message] of [
    [{ text: 'Half of it', cut: true }, 'model', /reply from .* (ended before|not JSON)/],
    [{ text: 'Half of it', reset: 2 }, 'model', /connection/],
    [{ text: 'Half', error: 'Overloaded' }, 'model', /Overloaded/],
    [{ text: 'Half', finish: 'length' }, 'truncated', /output limit/],
    [{ refusal: 'No.' }, 'refused', /No\./],
    [{ text: '' }, 'no_answer', /no answer/],
    [{ status: 401, error: `Bad key ${key}` }, 'model', /401.*Bad key \[redacted\]/],
  ]) {
    t.match(await failure((await kernel(t, [reply], {}, key)).agent.run('Go')), { code, message });
  }
  const { model } = await kernel(t, []);
  t.throws(() => createLoop({ model, tools: [add] }), /"add".*needs a validator/);
  const subagents = [{ name: 'sub', description: 'Adds.', tools: [add] }];
  t.throws(() => createLoop({ model, plugins: [task({ subagents })] }), /needs a validator/);
  t.throws(() => createLoop({ model, plugins: [approval({ tools: ['misspelt'] })] }), /misspelt/);
});

t.test('each built-in plugin works alone', async (t) => {
  const names = 'compaction finalAnswer gate guidance limits loopGuard offload refusals task todos'.split(' ');
  for (const [name, plugin] of Object.entries(plugins).filter(([name]) => names.includes(name))) {
    const { agent } = await kernel(t, [call('act'), { text: 'Ok' }], { tools: [spy('act')[0]], plugins: [plugin()] });
    t.equal((await agent.run('Go')).answer, 'Ok', name);
  }
  const typed = await kernel(t, [{ text: '{"n":1}' }], { plugins: [plugins.output(z.object({ n: z.number() }))] });
  t.same((await typed.agent.run('Go')).output, { n: 1 });
});

t.test('createAgent sends what createLoop does with the list of plugins', async (t) => {
  const { refusals, compaction, offload, guidance, limits, loopGuard, finalAnswer, gate } = plugins;
  const { model, server } = await scripted(t, {
    Go: [plan('> A'), calls(delegate('sub', 'Job')), { text: 'Early' }, plan('x A'), { text: 'Ok' }],
    Job: [{ text: 'Done' }],
  });
  const subagents = [{ name: 'sub', description: 'Sub.', todos: false }];
  const preset = await createAgent({ model, subagents }).run('Go');
  const outer = [refusals(), compaction(), offload(), guidance(), limits()];
  const inner = [todos(), task({ subagents }), loopGuard(), finalAnswer(), gate()];
  const own = await createLoop({ model, plugins: [...outer, ...inner] }).run('Go');
  t.same([own.answer, own.todos], [preset.answer, list('x A')]);
  const sent = server.exchanges.map(({ raw }) => raw.replace(/"(tool_call_)?id":"\w+"/g, ''));
  t.same(sent.slice(6), sent.slice(0, 6));
});

t.test('one more turn folds only its own events, and gives what a cold run gives', async (t) => {
  const path = join(t.testdir(), 'journal.jsonl');
  const memory = memoryJournal();
  for (const journal of [() => memory, () => fileJournal(path)]) {
    let folded = 0;
    const counter = { initial: 0, reduce: () => ++folded };
    const model = async ({ messages }) => ({ message: { role: 'assistant', content: `${messages.length}` } });
    const [agent, other] = [0, 1].map(() => createAgent({ model, plugins: [counter] }));
    for (let turn = 0; turn < 59; turn++) await agent.run(`Turn ${turn}`, { journal: journal() });
    const result = await agent.run('Last', { journal: journal() });
    t.equal(folded, (await journal().read()).length);

    result.messages[0].content = 'Changed by the caller';
    await other.run('From another agent', { journal: journal() });
    const warm = await agent.run('Again', { journal: journal() });
    const cold = await createAgent({ model }).resume({
      journal: memoryJournal({ format: 1, events: await journal().read() }),
    });
    t.same([warm.answer, warm.messages, warm.usage], ['123', cold.messages, cold.usage]);
    t.same([warm.messages[0].content, result.messages.length], ['Turn 0', 120], 'results share nothing');
  }
});

const stored = (name) =>
  memoryJournal(JSON.parse(readFileSync(new URL(`../fixtures/journal-1-${name}.json`, import.meta.url))));

t.test('a stored run that paused inside a sub-agent goes on, in the preset and in the kernel', async (t) => {
  const paid = [];
  const subagents = [{ name: 'clerk', description: 'Pays.', tools: [pay(paid)] }];
  const gate = approval({ tools: ['pay'] });
  for (const create of [
    (model) => createAgent({ model, subagents, plugins: [gate] }),
    (model) => createLoop({ model, plugins: [gate, todos(), task({ subagents })] }),
  ]) {
    const agent = create((await scripted(t, [{ text: 'Paid.' }, plan('x Pay Ada'), { text: 'Ok' }])).model);
    const journal = stored('paused');
    const { asks } = await agent.resume({ journal });
    const result = await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } });
    t.same([results(result)[1], result.todoHistory.length, paid.splice(0)], ['Paid.', 2, [{ to: 'Ada', cents: 500 }]]);
  }
});

t.test('a stored conversation goes on after its compaction', async (t) => {
  const { model, requests } = await scripted(t, [{ text: 'Ok' }]);
  const [agent, journal] = [createAgent({ model }), stored('compacted')];
  t.equal(ofType(await journal.read(), 'compacted').length, 1);
  t.equal((await agent.resume({ journal })).answer, 'All read.');
  t.equal(results(await agent.run('More.', { journal })).length, 7);
  t.match(JSON.stringify(requests[0].messages), /Be brief.*Read the ledger.*Five entries were read/);
  t.notMatch(JSON.stringify(requests[0].messages), /Entry 0/);
});
