import { createAgent, memoryJournal } from 'deeploop';
import { approval } from 'deeploop/plugins';
import t from 'tap';
import { z } from 'zod';
import { add, call, calls, delegate, failure, results, scripted, setUp, spy } from '../support.ts';

const reload = (journal) => memoryJournal(JSON.parse(JSON.stringify(journal)));
const gate = approval({ tools: ['send'] });
const parameters = { type: 'object', properties: { to: { type: 'string' } }, required: ['to'] };

t.test('approve, edit and reject, each by its own id, and nothing runs twice', async (t) => {
  const [charge, charged] = spy('charge');
  const [send, sent] = spy('send', () => 'sent', { parameters });
  const turn = calls(['charge'], ...['a', 'b', 'c', 'd', 5].map((to) => ['send', { to }]));
  const { agent } = await setUp(t, [turn, { text: 'Ok' }], { tools: [charge, send], plugins: [gate] });
  const paused = await agent.run('Go');
  t.match(paused, { status: 'paused', asks: { length: 4, 0: { path: ['main'], tool: 'send', args: { to: 'a' } } } });
  const [a, b, c, d] = paused.asks.map(({ id }) => id);

  const journal = reload(paused.journal);
  const answers = { [a]: { decision: 'approve' }, [b]: { decision: 'edit', args: { to: 'B' } } };
  t.same(
    (await agent.resume({ journal, answers })).asks.map(({ id }) => id),
    [c, d],
    'the unanswered stay open',
  );
  const rest = { ...answers, [c]: { decision: 'reject', message: 'Not c.' }, [d]: { decision: 'reject' } };
  const result = await agent.resume({ journal, answers: rest });
  t.same([charged.length, sent], [1, [{ to: 'a' }, { to: 'B' }]]);
  t.match(results(result), ['ok', 'sent', /sent.*changed.*"B"/s, /rejected.*Not c/, /rejected/, /Invalid arguments/]);
});

t.test('a wrong answer is an error that changes nothing', async (t) => {
  const [send, sent] = spy('send');
  const { agent } = await setUp(t, [call('send'), { text: 'Ok' }], { tools: [send], plugins: [gate] });
  const { journal, asks } = await agent.run('Go');
  const { id } = asks[0];
  const before = await journal.read();
  for (const [answers, message] of [
    [{ [id]: { decision: 'approve' }, nope: { decision: 'approve' } }, /"nope".*no ask/],
    [{ [id]: { decision: 'yes' } }, /decision/],
    [{ [id]: { decision: 'edit' } }, /decision/],
    [{ [id]: { decision: 'approve', args: {} } }, /decision/],
    [{ [id]: true }, /decision/],
  ]) {
    t.match(await failure(agent.resume({ journal, answers })), { code: 'config', message });
  }
  t.same(await journal.read(), before);
  await agent.resume({ journal, answers: { [id]: { decision: 'reject' } } });
  t.match(await failure(agent.resume({ journal, answers: { [id]: { decision: 'approve' } } })), {
    message: /different/,
  });
  t.same(sent, []);
});

t.test('delegation cannot get round it, and each child resumes at its call', async (t) => {
  const [read, reads] = spy('read');
  const [send, sent] = spy('send');
  const child = (to) => [call('read'), call('send', { to }), { text: `After ${to}` }];
  const { model } = await scripted(t, {
    Go: [calls(delegate('mailer', 'To A'), delegate('mailer', 'To B')), { text: 'Ok' }],
    'To A': child('a'),
    'To B': child('b'),
  });
  const subagents = [{ name: 'mailer', description: 'Mails.', tools: [read, send] }];
  const { asks, journal } = await createAgent({ model, subagents, plugins: [gate] }).run('Go');
  t.match(asks, [{ path: ['main', 'mailer'], args: { to: 'a' } }, { args: { to: 'b' } }]);

  // The process that resumes has other plugins, and lacks the one that asked.
  const answers = { [asks[0].id]: { decision: 'approve' }, [asks[1].id]: { decision: 'reject' } };
  const result = await createAgent({ model, subagents, plugins: [{}, {}] }).resume({
    journal: reload(journal),
    answers,
  });
  t.same([reads.length, sent, results(result)], [2, [{ to: 'a' }], ['After a', 'After b']]);
});

t.test('a predicate chooses calls, and one that throws lets nothing through', async (t) => {
  const [send, sent] = spy('send');
  const tools = async ({ args }) => args.to.startsWith('ceo');
  const { agent } = await setUp(t, [calls(['send', { to: 'me' }], ['send', { to: 'ceo' }], ['send'])], {
    tools: [send],
    plugins: [approval({ tools })],
  });
  t.match((await agent.run('Go')).asks, { length: 1, 0: { args: { to: 'ceo' } } });
  t.same(sent, [{ to: 'me' }]);
});

t.test('a predicate judges the arguments as the tool would get them', async (t) => {
  const parameters = z.object({ env: z.string().trim().toLowerCase().default('prod') });
  const [deploy, deployed] = spy('deploy', undefined, { parameters });
  const plugins = [approval({ tools: ({ args }) => args.env === 'prod' })];
  const { agent } = await setUp(t, [calls(['deploy'], ['deploy', { env: ' PROD ' }])], { tools: [deploy], plugins });
  t.same([(await agent.run('Go')).asks.map(({ args }) => args.env), deployed], [['prod', 'prod'], []]);
});

t.test('a new turn drops the open asks', async (t) => {
  const [send, sent] = spy('send');
  const { agent } = await setUp(t, [call('send'), { text: 'Fine' }], { tools: [send], plugins: [gate] });
  const { journal, asks } = await agent.run('Go');
  t.match(results(await agent.run('Never mind', { journal })), [/before it ran/]);
  await t.rejects(agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } }), { code: 'config' });
  t.same(sent, []);
});

t.test('a tool name that matches nothing throws', async (t) => {
  t.throws(() => createAgent({ model: () => {}, tools: [add], plugins: [gate] }), /"send".*add/);
  const subagents = [{ name: 'sub', description: 'Sub.', plugins: [gate] }];
  t.throws(() => createAgent({ model: () => {}, tools: [spy('send')[0]], subagents }), /"send"/);
  t.throws(() => approval({}), /needs tools/);
});
