import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { CHUNK_BYTES } from '../../lib/node/text.ts';
import { everyPage, folder, GBK, inRoot, PNG, read } from './workspace-support.ts';

t.test('line endings and a BOM make no difference', async (t) => {
  const files = {
    lf: '名\n\nb\n',
    crlf: '名\r\n\r\nb\r\n',
    cr: '名\r\rb\r',
    bom: '\uFEFF名\n\nb',
    mixed: '名\r\n\nb\r',
  };
  const shown = await inRoot(t, folder(t, files), ...Object.keys(files).map((name) => read(name)));
  t.same(shown, Array(5).fill('1\t名\n2\t\n3\tb'));
});

t.test('offset and limit', async (t) => {
  const root = folder(t, { a: 'a\nb\nc\n', empty: '' });
  const [middle, last, past, empty] = await inRoot(
    t,
    root,
    read('a', { offset: 1, limit: 1 }),
    read('a', { offset: 2, limit: 1 }),
    read('a', { offset: 3 }),
    read('empty'),
  );
  t.same([middle, last, empty], ['2\tb\n[More: offset=2]', '3\tc', '[The file is empty.]']);
  t.match(past, /past the end of a, whose last line is number 3/);
});

t.test('pages add up to the file, and none is offloaded', async (t) => {
  const lines = Array.from({ length: 9000 }, (_, i) => (i % 3000 === 7 ? '汉😀x'.repeat(9000) : `line ${i}`));
  const pages = await everyPage(t, folder(t, { big: lines.join('\r\n') }), read('big'));
  const joined = [];
  for (const row of pages.join('\n').split('\n')) {
    const [number, text] = row.split('\t');
    joined[number - 1] = (joined[number - 1] ?? '') + text;
  }
  t.ok(pages.length > 10);
  t.ok(joined.join('\n') === lines.join('\n'));
});

t.test('a character or a CRLF may lie across two chunks', async (t) => {
  const files = Object.fromEntries(
    [1, 2, 3, 4, 5, 6].map((back) => [back, `${'x'.repeat(CHUNK_BYTES - back)}😀\r\nend`]),
  );
  const steps = Object.keys(files).map((back) => read(back, { column: CHUNK_BYTES - back }));
  t.same(await inRoot(t, folder(t, files), ...steps), Array(6).fill('1\t😀\n2\tend'));
});

t.test('a binary file gives a note of its type and size', async (t) => {
  const root = folder(t, { 'a.png': PNG, 'a.zip': Buffer.from('504b030414000000', 'hex') });
  t.match(await inRoot(t, root, read('a.png'), read('a.zip'), read('a.png', { encoding: 'latin1' })), [
    /a.png is binary \(PNG, 16 bytes\)/,
    /a.zip is binary \(ZIP, 8 bytes\)/,
    /binary/,
  ]);
});

t.test('another encoding is never guessed, and can be named', async (t) => {
  const root = folder(t, {
    gbk: GBK,
    wide: Buffer.from('\uFEFF名称\r\nb', 'utf16le'),
    cut: Buffer.from('a名').subarray(0, 3),
  });
  t.match(await inRoot(t, root, read('gbk'), read('wide'), read('cut'), read('gbk', { encoding: 'klingon' })), [
    /gbk is not utf-8 text.*encoding, such as gbk/,
    /such as utf-16le/,
    /not utf-8 text/,
    /"klingon" encoding is not supported/,
  ]);
  const named = await inRoot(t, root, read('gbk', { encoding: 'gbk' }), read('wide', { encoding: 'utf-16le' }));
  t.same(named, ['1\t名称 name', '1\t名称\n2\tb']);
});

t.test('what is not a file says what it is', async (t) => {
  const root = folder(t, { 'sub/a': '' });
  execFileSync('mkfifo', [join(root, 'pipe')]);
  t.match(await inRoot(t, root, read('sub'), read('missing'), read('pipe')), [
    /is a folder/,
    /does not exist/,
    /not a regular file/,
  ]);
});
