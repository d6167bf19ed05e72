import { memoryJournal } from 'deeploop';
import t from 'tap';
import { call, failure, ofType, results, setUp, spy } from '../support.ts';

const [user, system] = ['user', 'system'].map((role) => (content) => ({ role, content }));
const plain = { todos: false, generalPurpose: false };
const said = ({ messages }) => messages.map(({ content }) => content);
const FILTERED = { status: 400, error: { code: 'content_filter', message: 'The prompt was filtered.' } };
const refusing = (refusal, otherwise) => (request, context) =>
  JSON.stringify(request.messages).includes('poison') ? refusal : (otherwise?.(request, context) ?? { text: 'Ok' });

t.test('an invented name that providers refuse never enters the history', async (t) => {
  const [real, ran] = spy('browser_tabs_open');
  for (const name of ['browser.tabs.open', 'open tab', '打开', 'x'.repeat(80)]) {
    const { agent, requests } = await setUp(t, [call(name), { text: 'Ok' }, { text: 'Ok' }], { tools: [real] });
    const first = await agent.run('Go');
    t.match(results(first), [`no tool "${name}"`]);
    const foreign = JSON.parse(JSON.stringify(first.messages).replace(/"name":"\w+"/, `"name":"${name}"`));
    await agent.run([...foreign, user('More')]);
    for (const { messages } of requests.slice(1)) t.match(messages[2].tool_calls[0].function.name, /^[\w-]{1,64}$/);
  }
  t.same(ran, []);
});

for (const [name, refusal] of [
  ['a content filter', FILTERED],
  ['a plain 400', { status: 400, error: 'The image could not be decoded.' }],
  ['a refused reply', { refusal: 'No.' }],
]) {
  t.test(`a message that met ${name} does not block the next turn`, async (t) => {
    const { agent, requests, events, onEvent } = await setUp(t, refusing(refusal), plain);
    const { journal } = await agent.run('My name is Ada.');
    await failure(agent.run('poison', { journal }));
    await failure(agent.run('more poison', { journal }));
    t.equal((await agent.run('Who am I?', { journal, onEvent })).answer, 'Ok');
    t.equal(ofType(events, 'warning').length, 1);
    const before = requests.length;
    const last = await agent.run('And now?', { journal });
    t.equal(requests.length, before + 1, 'what was left out stays out');
    t.match(said(requests.at(-1)).slice(0, 2), ['My name is Ada.', 'Ok'], 'the rest is kept');
    t.equal(said(last)[2], 'poison', 'the history is whole');
  });
}

t.test("nor does a tool's result or a call's arguments, nor a history passed on without its journal", async (t) => {
  for (const [args, result] of [
    [{}, 'poison'],
    [{ text: 'poison' }, 'Fine'],
  ]) {
    const replies = refusing(FILTERED, (_, { step }) => (step ? undefined : call('fetch', args)));
    const { agent, requests } = await setUp(t, replies, { tools: [spy('fetch', () => result)[0]] });
    const { partial } = await failure(agent.run('Go'));
    t.equal((await agent.run([...partial.messages, user('Next')])).answer, 'Ok');
    t.equal((await agent.run('Next', { journal: partial.journal })).answer, 'Ok');
    t.match(requests.at(-1).messages, [{}, { content: 'Go' }, { tool_calls: [{ function: { name: 'fetch' } }] }]);
  }
});

t.test('nothing is left out when the cause has passed, or lies in the new turn', async (t) => {
  const journal = memoryJournal();
  const replies = [{ status: 400, error: 'No such model.' }, { text: 'Ok' }, FILTERED];
  const { agent, requests } = await setUp(t, replies, plain);
  await failure(agent.run('One', { journal }));
  await agent.run('Two', { journal });
  t.same(said(requests[1]), ['One', 'Two']);
  t.equal((await failure(agent.run('Three', { journal }))).code, 'refused');
});

t.test('a message too long for the window does not block the next turn', async (t) => {
  const { agent } = await setUp(t, () => ({ text: 'Ok' }), plain, { contextWindow: 2000 });
  const { partial } = await failure(agent.run('word '.repeat(5000)));
  t.equal((await agent.run('Hello', { journal: partial.journal })).answer, 'Ok');
});

t.test("a turn's system messages replace the last turn's", async (t) => {
  const { agent, requests } = await setUp(t, () => ({ text: 'Ok' }), plain);
  const journal = memoryJournal();
  const turn = (input) => agent.run(input, { journal });
  await turn([system('Be brief.'), system('Monday'), user('1')]);
  const second = await turn([system('Be brief.'), system('Tuesday'), user('2')]);
  const third = await turn([system('Wednesday'), ...second.messages.slice(2), user('3')]);
  await turn([...third.messages, system('Thursday'), user('4')]);
  await turn('5');
  t.same(
    requests.map((request) => said(request)[0]),
    ['Be brief.\n\nMonday', 'Be brief.\n\nTuesday', 'Wednesday', 'Thursday', 'Thursday'],
  );
  t.same(said(requests[4]).slice(1).join(' '), '1 Ok 2 Ok 3 Ok 4 Ok 5');
});

t.test('a request that failed and is made again is sent once', async (t) => {
  for (const input of ['Q?', [user('Q?')], [system('Mine'), user('Context'), user('Q?')]]) {
    const replies = [{ text: 'Hi' }, { status: 401 }, { status: 401 }, { text: 'A' }, { text: 'A' }];
    const { agent, requests } = await setUp(t, replies, plain);
    const { journal } = await agent.run('Hello');
    await failure(agent.run(input, { journal }));
    await failure(agent.run(input, { journal }));
    await agent.run(input, { journal });
    t.same(requests[3], requests[1]);
    await agent.run(input, { journal });
    t.equal(said(requests[4]).filter((text) => text === 'Q?').length, 2, 'once it is answered, it can be asked again');
  }
});

t.test("another library's messages are refused by name", async (t) => {
  const { agent } = await setUp(t, []);
  for (const [message, named] of [
    [{ role: 'assistant', content: [{ type: 'tool-call', toolCallId: '1', toolName: 'f' }] }, 'tool-call'],
    [{ role: 'tool', content: [{ type: 'tool-result', toolCallId: '1', output: {} }] }, 'tool-result'],
    [{ role: 'assistant', content: [{ type: 'tool_use', id: '1' }] }, 'tool_use'],
    [{ role: 'user', content: [{ type: 'tool_result', tool_use_id: '1' }] }, 'tool_result'],
    [{ role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] }, 'output_text'],
    [{ role: 'assistant', parts: [{ type: 'text', text: 'Hi' }] }, 'parts'],
    [{ role: 'assistant', content: '', toolCalls: [{}] }, 'toolCalls'],
    [{ role: 'assistant', content: null, function_call: { name: 'f' } }, 'function_call'],
  ]) {
    const error = await failure(agent.run([user('Go'), message, user('On')]));
    t.match(error, { code: 'config', message: new RegExp(`message 1 has .*"${named}"`) });
  }
});

t.test('a retry of a turn that failed halfway goes on, and repeats no effect', async (t) => {
  for (const input of ['Pay', [user('Hello'), { role: 'assistant', content: 'Hi' }, user('Pay')]]) {
    const [pay, paid] = spy('pay');
    const { agent, requests } = await setUp(t, [call('pay'), { status: 401 }, { text: 'Paid' }], { tools: [pay] });
    const { partial } = await failure(agent.run(input));
    await agent.run(input, { journal: partial.journal });
    t.same([requests[2], paid.length], [requests[1], 1]);
  }
});

t.test('a refused message in a history that is passed on blocks no later turn', async (t) => {
  const { agent } = await setUp(t, refusing(FILTERED), plain);
  let { messages } = (await failure(agent.run('poison'))).partial;
  for (const text of ['a', 'b', 'c']) ({ messages } = await agent.run([...messages, user(text)]));
  t.equal(said({ messages }).join(' '), 'poison a Ok b Ok c Ok');
});

t.test('a journal that was rewritten is folded afresh', async (t) => {
  const { agent, requests } = await setUp(t, () => ({ text: 'Ok' }), plain);
  const [first, ...rest] = await (await agent.run('Card 4111')).journal.read();
  const events = [{ ...first, messages: [user('Card XXXX')] }, ...rest];
  await agent.run('More', { journal: memoryJournal({ format: 1, events }) });
  t.equal(said(requests[1])[0], 'Card XXXX');
});

t.test('a request that a plugin answered is a new turn when it is made again', async (t) => {
  const ends = {
    decide: (_, { messages }) => (messages.at(-1).role === 'tool' ? { type: 'finish', answer: 'Ok' } : undefined),
  };
  const [act, acted] = spy('act');
  const { agent } = await setUp(t, () => call('act'), { tools: [act], plugins: [ends] });
  await agent.run('Go', { journal: (await agent.run('Go')).journal });
  t.equal(acted.length, 2);
});
