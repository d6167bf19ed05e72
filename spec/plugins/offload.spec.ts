import { hash } from 'deeploop';
import t from 'tap';
import { call, results, setUp, spy, toolNames } from '../support.ts';

const text = `${'a😀文'.repeat(100_000)}MARKER${'z'.repeat(600_000)}`;
const id = `r${hash(text).toString(36)}`;
const [dump] = spy('dump', () => text);

t.test('a huge line is previewed, and paging gives back every character', async (t) => {
  const pages = [];
  const { agent, requests, server } = await setUp(
    t,
    ({ messages }, { step }) => {
      if (step === 0) return { calls: [{ name: 'dump', id: 'x'.repeat(1500) }] };
      if (step === 1) return call('expand_result', { id });
      const [, page, offset] = /^(.*?)(?:\n\[Continues at offset (\d+) of \d+\.\])?$/s.exec(messages.at(-1).content);
      pages.push(page);
      return offset ? call('expand_result', { id, offset: Number(offset) }) : { text: 'Read' };
    },
    { tools: [dump] },
    { strict: false, offSchema: true },
  );
  const [preview] = results(await agent.run('Go'));
  t.ok(preview.length < 2200);
  t.match(preview, `${text.length} characters. For the rest, call expand_result with id ${id}.`);
  t.ok(pages.join('') === text, 'nothing is dropped');
  t.ok(pages.every((page) => page.isWellFormed()));
  t.same(
    [0, 1].map((n) => toolNames(requests[n]).includes('expand_result')),
    [false, true],
  );
  t.same(toolNames(requests.at(-1)), toolNames(requests[1]));
  t.notMatch(server.exchanges.at(-1).raw, /\\ud[89a-f]/);
});

t.test('a search gives offsets, is literal, and is bounded', async (t) => {
  const reads = [{ search: 'marker' }, { search: '.*' }, { search: 'z' }, { id: 'r1' }, { offset: -1 }];
  const replies = [call('dump'), ...reads.map((args) => call('expand_result', { id, ...args })), { text: 'Ok' }];
  const { agent } = await setUp(t, replies, { tools: [dump] });
  const [, found, none, many, ...errors] = results(await agent.run('Go'));
  t.match(found, /^offset 399880: .*文MARKERz/);
  t.equal(none, 'No match.');
  t.match(many, /Continues at offset 400026/);
  t.match(errors, [/No cut-short result/, /No cut-short result/]);
});

t.test('the journal holds a repeated result once, and a small window lowers the bound', async (t) => {
  const tools = [dump, spy('mid', () => 'm'.repeat(9000))[0]];
  const { agent } = await setUp(
    t,
    [call('dump'), call('dump'), call('mid'), { text: 'Ok' }],
    { tools },
    { model: { contextWindow: 8000 } },
  );
  const result = await agent.run('Go');
  t.ok(JSON.stringify(result.journal).length < text.length * 1.1);
  t.match(results(result)[2], /expand_result with id r/);
});

t.test('an agent with no tools of its own is not offered the reader', async (t) => {
  const { agent, requests } = await setUp(t, [{ text: 'Ok' }]);
  await agent.run('Go');
  t.same(toolNames(requests[0]), ['write_todos', 'task']);
});

t.test('a preview whose rest is in another journal promises nothing', async (t) => {
  const [tool] = spy('dump', () => 'word '.repeat(20_000));
  const { agent, requests } = await setUp(t, [call('dump'), ...Array(3).fill({ text: 'Ok' })], { tools: [tool] });
  const { messages, journal } = await agent.run('Go');
  const next = [...messages, { role: 'user', content: 'More' }];
  await agent.run(next);
  t.match(requests[2].messages[3].content, /no longer available\.\]$/);
  t.notMatch(JSON.stringify(requests[2]), /expand_result/);
  await agent.run([{ role: 'user', content: 'Earlier' }, ...next], { journal });
  t.match(requests[3].messages[4].content, /call expand_result/);
});

t.test("a parent with no tools can page a child's answer", async (t) => {
  const find = ({ messages }) =>
    call('expand_result', { id: /id (\w+)/.exec(messages.at(-1).content)[1], search: 'needle' });
  const report = `${'word '.repeat(9000)}needle${' word'.repeat(9000)}`;
  const { agent } = await setUp(t, {
    Go: [call('task', { subagent_type: 'general-purpose', description: 'Job' }), find, { text: 'Ok' }],
    Job: [{ text: report, chunkSize: 10_000 }],
  });
  t.match(results(await agent.run('Go')), [/preview/, /needle/]);
});
