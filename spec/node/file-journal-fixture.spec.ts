// Users' journals must open in every later release. Never regenerate the fixture: a new format gets a new one.

import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileJournal } from 'deeploop/node';
import t from 'tap';
import { list, plan, results, setUp, spy } from '../support.ts';

const fixture = new URL('../fixtures/journal-1.jsonl', import.meta.url);

const TYPES = `agent.finished agent.started answered asked compacted delivered file.seen input note offloaded reply sent
  todos todos.restored tool.finished tool.halted tool.started usage`.split(/\s+/);

t.test('a journal of format 1 opens whole', async (t) => {
  const [, ...lines] = readFileSync(fixture, 'utf8').trim().split('\n');
  const written = lines.map((line) => JSON.parse(line)).map(({ crc, ...event }) => event);
  t.strictSame(await fileJournal(fixture).read(), written);
  t.same([...new Set(written.map(({ type }) => type))].sort(), TYPES);
});

t.test("it resumes at its sub-agent's ask, with its plan, summary and saved result", async (t) => {
  const path = join(t.testdir(), 'journal.jsonl');
  copyFileSync(fixture, path);
  const [send, sent] = spy('send', () => 'sent');
  const [dump, dumped] = spy('dump');
  const { agent, requests } = await setUp(
    t,
    [
      { text: 'Mailed.' },
      { calls: [{ name: 'expand_result', args: { id: 'r1bvmycg', search: 'needle' } }] },
      plan('x Read', 'x 发邮件'),
      { text: 'All sent.' },
    ],
    { tools: [dump, send], subagents: [{ name: 'mailer', description: 'Mails.', tools: [send] }] },
  );

  const { asks } = await agent.resume({ journal: fileJournal(path) });
  t.match(asks, { length: 1, 0: { path: ['main', 'mailer'], tool: 'send', args: { to: 'bob' } } });
  const result = await agent.resume({ journal: fileJournal(path), answers: { [asks[0].id]: { decision: 'approve' } } });

  t.equal(result.answer, 'All sent.');
  t.same([sent, dumped], [[{ to: 'bob' }], []]);
  t.same(result.todoHistory, [list('> Read', '发邮件'), list('x Read', 'x 发邮件')]);
  t.match(results(result).at(-2), /needle in the dump/);
  t.same(result.messages[1], { role: 'assistant', content: 'Hello.' });
  t.equal(result.usage.modelCalls, 13);
  const seen = JSON.stringify(requests[1].messages);
  for (const text of ['Read the notes, then mail.', 'The summary.', '发邮件', 'Be brief.']) t.match(seen, text);
  t.notMatch(seen, 'Meet at noon', 'what was summarised stays out of view');
});
