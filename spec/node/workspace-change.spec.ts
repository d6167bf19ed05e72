import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { memoryJournal } from 'deeploop';
import { workspace } from 'deeploop/node';
import * as fc from 'fast-check';
import t from 'tap';
import { edited, save, versionOf } from '../../lib/node/change.ts';
import { approval } from '../../lib/plugins/approval.ts';
import { call, calls, delegate, ofType, results, setUp } from '../support.ts';
import { contentOf, edit, folder, GBK, inRoot, PNG, perform, read, write } from './workspace-support.ts';

t.test('an edit needs one match, or replace_all, and takes new_string as it is', async (t) => {
  const root = folder(t, { a: 'x = 1; x = 1; aaa' });
  t.match(
    await inRoot(
      t,
      root,
      edit('a', 'y', ''),
      edit('a', 'x', ''),
      edit('a', 'aa', ''),
      edit('a', '', 'x'),
      edit('a', 'x', '$&', { replace_all: true }),
    ),
    [/not in the file/, /more than once/, /more than once/, /old_string/, 'Edited a in 2 places.'],
  );
  t.equal(contentOf(root, 'a'), '$& = 1; $& = 1; aaa');
});

t.test('edits and rewrites keep CRLF and a BOM', async (t) => {
  const old = '\uFEFFone\r\ntwo\r\nthree\r\n';
  const root = folder(t, { a: old, b: old, mixed: 'a\nb\r\nc\r\nd\r\n' });
  await inRoot(
    t,
    root,
    edit('a', 'one\ntwo\n', '1\n2\n2½\n'),
    read('b'),
    write('b', 'x\ny\n'),
    edit('mixed', 'c', 'c\nc'),
  );
  t.equal(contentOf(root, 'a'), '\uFEFF1\r\n2\r\n2½\r\nthree\r\n');
  t.equal(contentOf(root, 'b'), '\uFEFFx\r\ny\r\n');
  t.equal(contentOf(root, 'mixed'), 'a\nb\r\nc\r\nc\r\nd\r\n');
});

t.test('whatever the endings, nothing outside the match changes', async (t) => {
  const text = fc.string({ unit: fc.constantFrom('a', '名', '😀', '\n', '\r\n', '\r') });
  const holds = (before, inside, after) =>
    edited(`${before}<${inside}>${after}`, `<${inside.replace(/\r\n?/g, '\n')}>`, '!', false)[0] ===
    `${before}!${after}`;
  await t.resolves(fc.assert(fc.property(text, text, text, holds), { seed: 1, numRuns: 500 }));
});

t.test('a file that is not UTF-8 text, or is too large, is left as it is', async (t) => {
  const files = { gbk: GBK, latin1: Buffer.from('café name', 'latin1'), 'a.png': PNG };
  const root = folder(t, { ...files, emoji: '😀', huge: '' });
  for (const [name, bytes] of Object.entries(files)) {
    const [, ...refused] = await inRoot(t, root, read(name, { encoding: 'gbk' }), edit(name, 'name', 'x'), write(name));
    t.match(refused, Array(2).fill(/only UTF-8 files can be changed|is binary/));
    t.same(readFileSync(join(root, name)), bytes);
  }
  truncateSync(join(root, 'huge'), 33 * 2 ** 20);
  t.match(await inRoot(t, root, edit('huge', 'a', 'b'), edit('emoji', '\ud83d', ''), write('sub/')), [
    /limit of 32 MiB/,
    /^Error/,
    /Name a file/,
  ]);
  t.equal(contentOf(root, 'emoji'), '😀');
  t.throws(() => edited('a'.repeat(10_000), 'a', 'b'.repeat(10_000), true), /over 32 MiB/);
});

t.test('a change replaces the file in one step, keeping its mode and the links to it', async (t) => {
  const root = folder(t, { run: 'old', alias: { link: 'run' } });
  const path = join(root, 'run');
  chmodSync(path, 0o775);
  const { ino } = statSync(path);
  await inRoot(t, root, edit('alias', 'old', 'new'));
  t.not(statSync(path).ino, ino);
  t.equal(statSync(path).mode & 0o777, 0o775);
  t.ok(lstatSync(join(root, 'alias')).isSymbolicLink());

  const file = { real: path, name: 'run' };
  const version = versionOf(file);
  writeFileSync(path, 'theirs');
  t.throws(() => save(file, 'ours', version), /Another program/);
  t.equal(contentOf(root, 'run'), 'theirs');
  t.same(readdirSync(root), ['alias', 'run']);
});

t.test('parallel edits in one turn all apply', async (t) => {
  const words = Array.from({ length: 20 }, (_, i) => `<w${i}>`);
  const root = folder(t, { a: words.join('\n'), alias: { link: 'a' } });
  await inRoot(t, root, calls(...words.map((word, i) => edit(i % 2 ? 'a' : 'alias', word, word.toUpperCase()))));
  t.equal(contentOf(root, 'a'), words.join('\n').toUpperCase());
});

/** Two children, each with a workspace of its own on one root. Each starts a turn only when the other is ready to. */
async function twoChildren(t, root, stepsOf) {
  const waiting = [];
  const together = (step) => () =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(call(...step))) === 2) for (const release of waiting.splice(0)) release();
    });
  const names = ['left', 'right'];
  const replies = Object.fromEntries(names.map((name) => [name, [...stepsOf(name).map(together), { text: 'Done.' }]]));
  replies['Go.'] = [calls(...names.map((name) => delegate(name, name))), { text: 'Done.' }];
  const subagents = names.map((name) => ({ name, description: name, plugins: [workspace({ root })] }));
  const { agent, events, onEvent } = await setUp(t, replies, { subagents });
  await agent.run('Go.', { onEvent });
  return ofType(events, 'tool.finished').filter(({ isError }) => isError);
}

t.test('edits by two children both apply; of two rewrites, one gets a conflict', async (t) => {
  const root = folder(t, { a: 'left right' });
  t.same(await twoChildren(t, root, (name) => [edit('a', name, name.toUpperCase())]), []);
  t.equal(contentOf(root, 'a'), 'LEFT RIGHT');
  const errors = await twoChildren(t, root, (name) => [read('a'), write('a', name)]);
  t.match(errors, { length: 1, 0: { content: /has changed since you read it/ } });
  t.equal(contentOf(root, 'a'), errors[0].path[1] === 'left' ? 'right' : 'left');
});

t.test('write_file replaces only what this agent has seen', async (t) => {
  const root = folder(t, { a: 'one' });
  const meddle = (step) => () => {
    writeFileSync(join(root, 'a'), 'by a person');
    return call(...step);
  };
  t.match(
    await inRoot(
      t,
      root,
      write('a'),
      calls(read('a'), write('a')),
      write('a', 'two'),
      edit('a', 'two', '2'),
      write('a', 'three'),
    ),
    [/already exists. Read all/, '1\tone', /already exists/, 'Wrote a.', 'Edited', 'Wrote a.'],
  );
  const [, stale, , stillStale] = await inRoot(
    t,
    root,
    read('a'),
    meddle(write('a')),
    edit('a', 'by', 'from'),
    write('a'),
  );
  t.match([stale, stillStale], Array(2).fill(/has changed since/));
  const [, , lost] = await inRoot(t, root, read('a'), calls(edit('a', 'from', 'for'), write('a')));
  t.match(lost, /has changed since/);
  t.equal(contentOf(root, 'a'), 'for a person');
});

t.test('what was read is remembered across a pause', async (t) => {
  const root = folder(t, { a: 'old' });
  const plugins = () => [workspace({ root }), approval({ tools: ['write_file'] })];
  const first = await setUp(t, [call(...read('a')), call(...write('a'))], { plugins: plugins() });
  const paused = await first.agent.run('Go.');
  const second = await setUp(t, [{ text: 'Done.' }], { plugins: plugins() });
  const journal = memoryJournal(JSON.parse(JSON.stringify(paused.journal)));
  const done = await second.agent.resume({ journal, answers: { [paused.asks[0].id]: { decision: 'approve' } } });
  t.equal(results(done).at(-1), 'Wrote a.');
});

t.test('a read-only file is refused', { skip: process.getuid?.() === 0 && 'root may write anything' }, async (t) => {
  const root = folder(t, { a: 'old' });
  chmodSync(join(root, 'a'), 0o444);
  t.match(await inRoot(t, root, edit('a', 'old', 'new')), [/permission denied/]);
  t.equal(contentOf(root, 'a'), 'old');
});

t.test('out of its plugin, write_file cannot tell what was read, and says so', async (t) => {
  const { tools } = workspace({ root: folder(t) });
  t.match(await perform(t, { tools: [] }, [write('a'), write('a')], { tools }), [
    'Wrote a.',
    /needs workspace\(\) in plugins/,
  ]);
});

t.test('an edit that finds nothing quotes the closest line, if one is close', async (t) => {
  const root = folder(t, { 'a.js': 'let sum = 0;\nsum += item.price;\n' });
  t.match(await inRoot(t, root, edit('a.js', 'sum += items.price', ''), edit('a.js', 'nothing alike', '')), [
    /closest line is:\nsum \+= item.price;$/,
    /line numbers\.$/,
  ]);
});
