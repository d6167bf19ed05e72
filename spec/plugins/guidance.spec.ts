import { workspace } from 'deeploop/node';
import { approval } from 'deeploop/plugins';
import t from 'tap';
import { diagnosis, fits, linesIn, no, offered, pick, say, setUpGuided, yes } from '../guided.ts';
import { folder } from '../node/workspace-support.ts';
import { add, failure, list, ofType, results, spy } from '../support.ts';

const sum = pick('add', { a: 1, b: 2 });
const write = (...items) => pick('write_todos', { todos: list(...items) });
const giveUp = pick('give_up', { reason: 'The disk is gone.' });
const lastOf = ({ messages }) => messages.at(-1).content;
const [broken] = spy('broken', () => Promise.reject(new Error('No disk.')));

for (const [language, reminder] of [
  ['en', /3\n\nThe request was: Go/],
  ['zh', /3\n\n请求是：Go/],
]) {
  t.test(`${language}: with no plan asked for, only the work is offered, and the request is restated`, async (t) => {
    const replies = [no, no, sum, say('3'), yes];
    const { agent, requests } = await setUpGuided(t, replies, {
      tools: [add],
      todos: true,
      instructions: 'Be brief.',
      language,
    });
    const { messages } = await agent.run('Go');
    t.match(requests.slice(0, 2).map(lastOf), [/"Go"$/, /"Be brief."$/]);
    t.same(offered(requests[2]), ['add', 'final_answer']);
    t.notMatch(requests[2].messages[0].content, /write_todos|general-purpose/);
    t.match(lastOf(requests[3]), reminder);
    t.equal(messages.length, 4, 'neither questions nor reminders are history');
  });
}

t.test('a plan that is asked for comes first, and is ticked by the model alone', async (t) => {
  const replies = [
    yes,
    write('A', 'B'),
    sum,
    yes,
    write('x A', '> B'),
    pick('add', { a: 3, b: 4 }),
    no,
    say('Early'),
    write('x A', 'x B'),
    say('7'),
    yes,
  ];
  const { agent, requests, events, onEvent } = await setUpGuided(t, replies, { tools: [add], todos: true });
  t.match(await agent.run('Go', { onEvent }), { answer: /^7$/, todos: list('x A', 'x B') });
  t.same(
    [1, 2, 4, 8, 9].map((n) => offered(requests[n]).join()),
    ['write_todos', 'add,final_answer', 'write_todos', 'write_todos', 'add,final_answer'],
  );
  t.notOk(fits(requests[8], 'write_todos', { todos: list('x A', 'x C') }));
  t.equal(ofType(events, 'retry').length, 1, 'listeners are told to drop the early answer');
  t.same(
    requests[9].messages.slice(0, requests[5].messages.length),
    requests[5].messages,
    'requests extend one another',
  );
});

t.test('a job that runs long is offered a plan', async (t) => {
  const sums = Array.from({ length: 8 }, (_, a) => pick('add', { a, b: 1 }));
  const { agent, requests } = await setUpGuided(t, [no, ...sums, say('8'), yes], { tools: [add], todos: true });
  await agent.run('Go');
  t.same(
    [8, 9].map((n) => offered(requests[n]).includes('write_todos')),
    [false, true],
  );
});

t.test('straight after an error it can call or give up, but not answer', async (t) => {
  const replies = [pick('broken'), diagnosis, giveUp, giveUp];
  const { agent, requests } = await setUpGuided(t, replies, { tools: [add, broken] });
  t.match(await failure(agent.run('Go')), { code: 'no_answer', message: /gave up: The disk is gone/ });
  t.same(offered(requests[2]), ['add', 'give_up']);
  t.match(lastOf(requests[2]), /No disk.*Mend it/s);
});

t.test("it may report a person's rejection", async (t) => {
  const { agent } = await setUpGuided(t, [sum, say('You said no.')], {
    tools: [add],
    plugins: [approval({ tools: ['add'] })],
  });
  const { asks, journal } = await agent.run('Go');
  t.equal((await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'reject' } } })).answer, 'You said no.');
});

t.test('an answer with no call stands only if the request needs no tool', async (t) => {
  const { agent } = await setUpGuided(t, [say('Hello.'), no, say('4, I guess.'), yes, sum, say('3'), yes], {
    tools: [add],
  });
  t.equal((await agent.run('Hi')).answer, 'Hello.');
  t.equal((await agent.run('Add')).answer, '3');
});

t.test('an answer that the model itself doubts is dropped, and not without end', async (t) => {
  const round = (a) => [pick('add', { a, b: 0 }), say('Done.'), no];
  const replies = [...round(0), ...[1, 2, 3].flatMap((a) => [diagnosis, ...round(a)])];
  const { agent } = await setUpGuided(t, replies, { tools: [add] });
  const error = await failure(agent.run('Go'));
  t.match(error, { code: 'no_answer', message: /unfinished/ });
  t.notMatch(JSON.stringify(error.partial.messages), 'Done.');
});

t.test('a repeated call does not run, unless a new effect came between', async (t) => {
  const [look, looks] = spy('look', undefined, { replayable: true, parameters: add.parameters });
  const at = (a) => pick('look', { a, b: 0 });
  const replies = [at(1), at(2), at(1), no, diagnosis, at(1), sum, at(1), at(1), yes, say('Seen.')];
  const { agent, requests } = await setUpGuided(t, replies, { tools: [look, add] });
  t.equal((await agent.run('Go')).answer, 'Seen.');
  t.same(
    looks.map(({ a }) => a),
    [1, 2, 1],
  );
  t.same(
    [6, 10].map((n) => offered(requests[n]).join()),
    ['add,final_answer', 'final_answer'],
  );
});

t.test('a child gets the result that its parent picks, and one that fails twice is withdrawn', async (t) => {
  const task = (data) => pick('task', { subagent_type: 'helper', description: 'Use it.', data });
  const refusal = { refusal: 'No.' };
  const replies = [sum, task('3'), refusal, diagnosis, task('3'), refusal, diagnosis, giveUp, giveUp];
  const { agent, requests } = await setUpGuided(t, replies, {
    tools: [add],
    subagents: [{ name: 'helper', description: 'Helps.' }],
  });
  await failure(agent.run('Go'));
  t.equal(lastOf(requests[2]), 'Use it.\n3');
  t.notOk(fits(requests[0], 'task', { subagent_type: 'general-purpose', description: 'Go' }));
  t.same(
    [4, 7].map((n) => offered(requests[n]).join()),
    ['add,task,give_up', 'add,give_up'],
  );
});

t.test('general-purpose is offered only when it is asked for', async (t) => {
  const { agent, requests } = await setUpGuided(t, [say('Hello.'), no], { generalPurpose: true });
  await agent.run('Hi');
  t.ok(fits(requests[0], 'task', { subagent_type: 'general-purpose', description: 'Go' }));
});

t.test('a tool that a plugin takes out of the request is not offered', async (t) => {
  const hide = {
    wrapModel: (request, next) => next({ ...request, tools: request.tools.filter(({ name }) => name !== 'broken') }),
  };
  const { agent, requests } = await setUpGuided(t, [say('Hello.'), no], { tools: [add, broken], plugins: [hide] });
  await agent.run('Hi');
  t.same(offered(requests[0]), ['add', 'final_answer']);
});

t.test('the workspace shows plain lines, and offers an edit only after a read', async (t) => {
  const plugins = [workspace({ root: folder(t, { 'a.tsv': '1\tone\n' }) })];
  const { agent, requests } = await setUpGuided(t, [pick('read_file', { file_path: 'a.tsv' }), say('One'), yes], {
    plugins,
  });
  t.same(results(await agent.run('Go')), ['1\tone']);
  t.same(
    [0, 1].map((n) => offered(requests[n]).includes('edit_file')),
    [false, true],
  );
  t.notOk(fits(requests[0], 'read_file', { file_path: 'a.tsv', column: 3 }));
});

t.test('a diagnosis starts from a real line, and after a second failure the tries leave the view', async (t) => {
  const parameters = { type: 'object', properties: { code: { type: 'string' } } };
  const [run] = spy(
    'run',
    ({ code }) => (code === 'good' ? 'Ran.' : Promise.reject(new Error('Trace\n---\nNo such name'))),
    { parameters },
  );
  const replies = [
    pick('run', { code: 'bad one' }),
    diagnosis,
    pick('run', { code: 'bad two' }),
    pick('run', { code: 'good' }),
    say('Ok'),
    yes,
  ];
  const { agent, requests } = await setUpGuided(t, replies, { tools: [run] });
  t.equal(results(await agent.run('Go')).length, 3, 'the history is whole');
  t.same(linesIn(requests[1]), ['Error: Trace', 'No such name']);
  t.notMatch(JSON.stringify(requests[3].messages), /bad one|bad two/);
  t.match(lastOf(requests[3]), /failed: \["No such name"\]/);
});

t.test('a repeat after calls that look like reads draws a diagnosis, and runs if the model insists', async (t) => {
  const [[check, checked], [look]] = [spy('check'), spy('look')];
  const replies = [pick('check'), pick('look'), pick('check'), diagnosis, pick('check'), say('Ok'), yes];
  await (await setUpGuided(t, replies, { tools: [check, look] })).agent.run('Go');
  t.equal(checked.length, 2);
});

t.test('a tool that polls may be called again at once', async (t) => {
  const [status, asked] = spy('status', () => 'running', { polls: true });
  await (await setUpGuided(t, [pick('status'), pick('status'), say('Ok'), yes], { tools: [status] })).agent.run('Go');
  t.equal(asked.length, 2);
});

t.test('a second change to one target draws a diagnosis first, and a stray brace another try', async (t) => {
  const parameters = { type: 'object', properties: { path: { type: 'string' }, text: { type: 'string' } } };
  const [save, saved] = spy('save', undefined, { parameters });
  const write = (path, text) => pick('save', { path, text });
  const replies = [
    write('a', 'f(1)}'),
    write('a', 'f( 1)'),
    write('b', 'x {y}'),
    write('a', 'f( 2)'),
    diagnosis,
    write('a', 'f( 3)'),
  ];
  await (await setUpGuided(t, [...replies, say('Ok'), yes], { tools: [save] })).agent.run('Go');
  t.same(
    saved.map(({ text }) => text),
    ['f( 1)', 'x {y}', 'f( 3)'],
  );
});
