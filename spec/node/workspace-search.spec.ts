import { workspace } from 'deeploop/node';
import * as fc from 'fast-check';
import t from 'tap';
import { globPattern } from '../../lib/node/glob.ts';
import { CHUNK_BYTES } from '../../lib/node/text.ts';
import { call, failure, setUp } from '../support.ts';
import { everyPage, folder, GBK, glob, grep, inRoot, PNG, read } from './workspace-support.ts';

t.test('list_files shows one folder', async (t) => {
  const root = folder(t, { 'b.txt': '', 'a/名.txt': '' });
  const list = (path) => ['list_files', { path }];
  t.match(await inRoot(t, root, list(), list('a/'), list('b.txt'), list('c')), [
    /^a\/\nb.txt$/,
    /^a\/名.txt$/,
    /is a file/,
    /does not exist/,
  ]);
});

t.test('glob', async (t) => {
  const names = ['a.py', 'app/[id]/page.tsx', 'src/b.js', 'src/deep/c.ts', 'src/deep/d.py'];
  const root = folder(t, Object.fromEntries(names.map((name) => [name, ''])));
  const cases = [
    [glob('*.py'), 0, 4],
    [glob('**/*.py'), 0, 4],
    [glob('./*.py'), 0],
    [glob('src/*'), 2],
    [glob('src/**'), 2, 3, 4],
    [glob('src/**/*.{js,ts}'), 2, 3],
    [glob('[a-c].??'), 0, 2, 3],
    [glob('[!a-c].*'), 4],
    [glob('app/[id]/*'), 1],
    [glob('*.{js,{ts,tsx}}'), 1, 2, 3],
    [glob('*.@(js|ts)'), 2, 3],
    [glob('*.+(js|ts)?(x)'), 1, 2, 3],
    [glob('*.(js|ts)'), 2, 3],
    [glob('src/**/!(*.py)'), 2, 3],
    [glob('*.js,*.ts'), 2, 3],
    [glob('*.js, app/**'), 1, 2],
    [glob('*.js *.ts'), 2, 3],
    [glob('!*.py'), 1, 2, 3],
    [glob('*.py,!src'), 0],
    [glob('{app,src/deep}/**/*.ts{,x}'), 1, 3],
    [glob('src/'), 2, 3, 4],
    [glob('deep'), 3, 4],
    [glob('**/deep'), 3, 4],
    [glob('*.{js, ts}'), 2, 3],
    [glob('*.{js|ts}'), 2, 3],
    [glob('deep/*.ts', { path: 'src' }), 3],
    [glob(`${root}/*.py`), 0],
    [glob(`${root}/src/*.js`), 2],
  ];
  const expected = cases.map(([, ...indexes]) => indexes.map((index) => names[index]).join('\n'));
  t.same(await inRoot(t, root, ...cases.map(([step]) => step)), expected);
});

t.test('any name without wildcards is a glob for itself', async (t) => {
  const name = fc.string({ unit: fc.constantFrom(...'az-.[]()!^$+|, 名😀'), minLength: 1 });
  const holds = (name) =>
    globPattern(name).test(`dir/${name}`) && (/!|^[ ,|.]*$|\B\.\B/.test(name) || !globPattern(name).test('dir/x'));
  await t.resolves(fc.assert(fc.property(name, holds), { seed: 1, numRuns: 2000 }));
});

t.test('grep takes a regular expression or plain text', async (t) => {
  const root = folder(t, { 'a.py': '\uFEFFdef add(a, b):\r\n  return a - b\r\n', 'sub/b.md': 'Add 销售' });
  const [first, second, third] = ['a.py:1: def add(a, b):', 'a.py:2:   return a - b', 'sub/b.md:1: Add 销售'];
  const cases = [
    [grep('^def.*:$'), first],
    [grep('add(a, b)'), first],
    [grep('add('), first],
    [grep('a \\- b'), second],
    [grep('(?i)add'), `${first}\n${third}`],
    [grep('\\p{Script=Han}'), third],
    [grep('dd', { glob: '*.md' }), third],
    [grep('dd', { path: 'a.py' }), first],
    [grep('^$'), '[No matches.]'],
  ];
  t.same(
    await inRoot(t, root, ...cases.map(([step]) => step)),
    cases.map(([, expected]) => expected),
  );
  t.match(await inRoot(t, root, grep('(?P<x>a)'), grep(':\n  return')), [/taken as text/, /one line at a time/]);
});

t.test('a search says what it left out, and goes there when asked', async (t) => {
  const root = folder(t, { 'a.png': PNG, 'gbk.txt': GBK, 'node_modules/x/i.js': 'name', self: { link: '.' } });
  const [all, ...asked] = await inRoot(
    t,
    root,
    grep('name'),
    grep('名', { path: 'gbk.txt', encoding: 'gbk' }),
    grep('name', { path: 'node_modules' }),
    glob('node_modules/**'),
    grep('name', { path: 'gbk.txt' }),
  );
  t.match(
    all,
    '[No matches.]\n[Not searched: gbk.txt (not utf-8 text), node_modules (ignored), self (not a file), a.png (binary).',
  );
  t.match(asked, [
    'gbk.txt:1: 名称 name',
    'node_modules/x/i.js:1: name',
    'node_modules/x/i.js',
    /^Error.*not utf-8 text/,
  ]);
});

t.test('listings and matches come in pages that add up', async (t) => {
  const names = Array.from({ length: 450 }, (_, i) => `f${1000 + i}`);
  const line = '汉'.repeat(100);
  const root = folder(t, Object.fromEntries(names.map((name) => [name, line])));
  for (const step of [['list_files', {}], glob('f*'), grep('汉')]) {
    const pages = await everyPage(t, root, step);
    t.ok(pages.length > 2);
    t.same(pages.join('\n').split('\n'), step[0] === 'grep' ? names.map((name) => `${name}:1: ${line}`) : names);
  }
});

t.test('a match in a huge line is found once, wherever it lies, with the column to read from', async (t) => {
  const places = [0, CHUNK_BYTES - 3, 2 * CHUNK_BYTES - 3, 2 * CHUNK_BYTES - 100, 5 * CHUNK_BYTES];
  const line = (at) => `${'x'.repeat(at)}needle${'x'.repeat(3 * CHUNK_BYTES)}`;
  const root = folder(t, Object.fromEntries(places.map((at, i) => [i, `${line(at)}\nlast`])));
  const [found, last, anchored] = await inRoot(
    t,
    root,
    grep('.*needle'),
    grep('last', { path: '4' }),
    grep('^x', { path: '0' }),
  );
  t.same([last, anchored], ['4:2: last', '[No matches.]']);
  t.match(await inRoot(t, folder(t, { a: `${line(0)}!` }), grep('x$')), [/^\[No matches/]);
  const hits = found.split('\n').map((hit) => /^(\d):1: \[column=(\d+)\] (x*needle)x*…$/.exec(hit));
  t.same(
    hits.map(([, name]) => name),
    Object.keys(places),
  );
  const pages = await inRoot(t, root, ...hits.map(([, name, column]) => read(name, { column: Number(column) })));
  for (const [i, page] of pages.entries()) t.ok(page.startsWith(`1\t${hits[i][3]}`));
});

t.test('a slow pattern is stopped, and the run goes on', async (t) => {
  const root = folder(t, { ['a'.repeat(200)]: `${'a'.repeat(200)}!` });
  t.match(await inRoot(t, root, grep('^(a+)+$'), glob(`${'*a'.repeat(20)}b`), grep('!')), [
    /too slow/,
    /too slow/,
    /:1: a+!/,
  ]);
});

t.test('an abort stops a search between batches', async (t) => {
  const controller = new AbortController();
  let visited = 0;
  const allow = () => void (requests.length && ++visited === 100 && controller.abort());
  const root = folder(t, Object.fromEntries(Array.from({ length: 600 }, (_, i) => [`${i % 20}/${i}`, ''])));
  const { agent, requests } = await setUp(t, [call(...grep('x'))], { plugins: [workspace({ root, allow })] });
  t.equal((await failure(agent.run('Go.', { signal: controller.signal }))).code, 'aborted');
  for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  t.ok(visited < 600);
});

t.test('the first request names the files nearest the root, and later ones say the same', async (t) => {
  const many = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`big/${n}.txt`, '']));
  const root = folder(t, { 'a.txt': '', 'src/b.js': '', '.env': '', 'node_modules/c.js': '', ...many });
  const replies = [call('write_file', { file_path: 'new.txt', content: '' }), { text: 'Done.' }];
  const { agent, requests } = await setUp(t, replies, { plugins: [workspace({ root })] });
  await agent.run('Go');
  t.match(requests[0].messages[0].content, /: \["a.txt","big\/","src\/b.js"\]$/);
  t.same(requests[1].messages[0], requests[0].messages[0]);
});
