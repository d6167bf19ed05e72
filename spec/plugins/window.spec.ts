import { skills } from 'deeploop/node';
import t from 'tap';
import { call, failure, ofType, setUp, spy } from '../support.ts';

const isSummary = (request) => !request.tools;
const size = (value) => Math.ceil(JSON.stringify(value).length / 4);
const [read] = spy('read', ({ n }) => `Entry ${n}. ${'One more line of it. '.repeat(60)}`);
const reads = (count) => Array.from({ length: count }, (_, n) => call('read', { n }));
const known = { contextWindow: 4000, model: { contextWindow: 4000 } };

t.test('a summary that was cut off is never taken for a whole one', async (t) => {
  for (const [second, kept] of [
    [{ text: 'Short.' }, /Short\./],
    [{ text: 'HALF', finish: 'length' }, /Entry 0/],
  ]) {
    const steps = [...reads(10), { text: 'Ok' }];
    const summary = ({ messages }) =>
      /ten short/.test(messages[0].content) ? second : { text: 'HALF', finish: 'length' };
    const replies = (request) => (isSummary(request) ? summary(request) : steps.shift());
    const { agent, events, onEvent } = await setUp(t, replies, { tools: [read] }, known);
    await agent.run('Go', { onEvent });
    const [{ summary: text }] = ofType(events, 'compacted');
    t.match(text, kept);
    t.notMatch(text, /HALF/);
  }
});

t.test('pinned instructions outlive every cut, or the model is told to fetch them again', async (t) => {
  for (const [rules, kept] of [
    ['Always sign as Ada.', 'Always sign as Ada.'],
    ['Rule. '.repeat(650), 'Call it again'],
  ]) {
    const steps = [call('rules'), ...reads(30), { text: 'Ok' }];
    const tools = [read, spy('rules', () => rules, { pinned: true })[0]];
    const replies = (request) => (isSummary(request) ? { text: 'SUMMARY' } : steps.shift());
    const { agent, requests, events, onEvent } = await setUp(t, replies, { tools }, known);
    await agent.run('Go', { onEvent });
    t.ok(ofType(events, 'compacted').length > 1);
    t.equal(JSON.stringify(requests.at(-1)).split(kept).length, 2);
  }
});

t.test('a reply that fills the rest of the window is asked for again with more room', async (t) => {
  const steps = reads(7);
  const answer = (inputTokens) =>
    inputTokens > 2000
      ? { text: 'Half', finish: 'length', usage: { inputTokens, outputTokens: 4000 - inputTokens } }
      : { text: 'Whole.' };
  const replies = (request) => (isSummary(request) ? { text: 'SUMMARY' } : (steps.shift() ?? answer(size(request))));
  const { agent, events, onEvent } = await setUp(t, replies, { tools: [read] }, known);
  t.equal((await agent.run('Go', { onEvent })).answer, 'Whole.');
  t.equal(ofType(events, 'retry').length, 1);

  const capped = await setUp(t, [{ text: 'Half', finish: 'length' }], {}, known);
  t.equal((await failure(capped.agent.run('Go'))).code, 'truncated', 'with room to spare, it is the output limit');
});

/** Drops the oldest messages until the request fits, and counts what is left. */
const trimming = (window, reply) => (request) => {
  const seen = { ...request, messages: [...request.messages] };
  while (size(seen) > window && seen.messages.length > 2) seen.messages.splice(1, 1);
  return { ...reply(seen, seen.messages.length < request.messages.length), usage: { inputTokens: size(seen) } };
};

t.test('no reply to a history that the server trimmed is taken', async (t) => {
  let n = 0;
  const replies = trimming(2048, (request, trimmed) => {
    if (trimmed) return { text: 'From half a conversation.' };
    return isSummary(request) ? { text: 'SUMMARY' } : n < 20 ? call('read', { n: n++ }) : { text: 'Whole.' };
  });
  const { agent, events, onEvent } = await setUp(t, replies, { tools: [read] });
  const { answer, messages } = await agent.run('Go', { onEvent });
  t.same([answer, ofType(events, 'warning').length], ['Whole.', 1]);
  t.equal((await agent.run([...messages, { role: 'user', content: 'Again' }])).answer, 'Whole.', 'nor a first one');
});

t.test('a tokenizer that beats the estimate, or a plugin that trims, is not taken for that', async (t) => {
  const [russian] = spy('read', () => 'Очень длинное предложение повторяется. '.repeat(100));
  const lastFew = {
    wrapModel: (request, next) =>
      next({ ...request, messages: request.messages.filter((_, at, all) => !at || at >= all.length - 8) }),
  };
  for (const options of [{ tools: [russian] }, { tools: [read], plugins: [lastFew] }]) {
    const steps = [...reads(10), { text: 'Ok' }];
    const replies = (request) => ({ ...steps.shift(), usage: { inputTokens: size(request) } });
    const { agent, requests } = await setUp(t, replies, options);
    await agent.run('Go');
    t.equal(requests.length, 11);
  }
});

t.test("a skill's instructions outlive compaction", async (t) => {
  const folder = t.testdir({ 'SKILL.md': '---\nname: sign\ndescription: Signs.\n---\nAlways sign in green.' });
  const steps = [call('read_skill', { name: 'sign' }), ...reads(15), { text: 'Ok' }];
  const replies = (request) => (isSummary(request) ? { text: 'SUMMARY' } : steps.shift());
  const { agent, requests } = await setUp(t, replies, { tools: [read], plugins: [skills(folder)] }, known);
  await agent.run('Go');
  t.match(JSON.stringify(requests.at(-1)), /SUMMARY.*Always sign in green/);
});
