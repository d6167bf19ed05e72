import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileJournal, workspace } from 'deeploop/node';
import t from 'tap';
import { contentOf, edit, folder, glob, grep, inRoot, perform, read, write } from './workspace-support.ts';

t.test('no path leaves the root', async (t) => {
  const root = folder(t, {
    '../root-sibling/note.txt': 'private',
    folderLink: { link: '../root-sibling' },
    fileLink: { link: '../root-sibling/note.txt' },
    dangling: { link: '../root-sibling/new/made.txt' },
  });
  const sibling = `${root}-sibling`;
  const paths = ['../root-sibling/note.txt', `${sibling}/note.txt`, 'folderLink/note.txt', 'fileLink', '~/note.txt'];
  const steps = [
    ...paths.flatMap((path) => [read(path), write(path), edit(path, 'private', 'x'), grep('private', { path })]),
    ...['folderLink/new/made.txt', 'dangling', 'missing/../../root-sibling/made.txt'].map((path) => write(path)),
    ['list_files', { path: 'folderLink' }],
    glob('*', { path: '..' }),
  ];
  for (const result of await inRoot(t, root, ...steps)) t.match(result, /^Error.* is outside the root folder/);
  const [found, up, absolute] = await inRoot(t, root, grep('private'), glob('../**'), glob(`${sibling}/*`));
  t.match(found, /^\[No matches.\]\n.*fileLink \(out of reach\), folderLink \(out of reach\)/);
  t.match([up, absolute], [/leads out/, /leads out/]);
  t.same(readdirSync(sibling), ['note.txt']);
  t.equal(contentOf(sibling, 'note.txt'), 'private');
});

t.test('odd names, absolute paths inside the root, and links that stay inside all work', async (t) => {
  const real = folder(t, { 'a.txt': 'old', alias: { link: 'a.txt' }, '../via': { link: 'root' } });
  const root = join(real, '../via');
  const names = [
    '[...slug]/page.tsx',
    '..data',
    'a..b/销售 表.txt',
    '~lock',
    '.gitignore',
    '.github/ci.yml',
    '.env.example',
  ];
  await inRoot(t, root, ...names.map((name) => write(name, name)), edit('alias', 'old', 'edited'));
  for (const name of names) t.equal(contentOf(real, name), name);
  const shown = await inRoot(t, root, read(join(root, 'a.txt')), read(join(real, 'a.txt')), read('./a..b/../alias'));
  t.same(shown, Array(3).fill('1\tedited'));
});

t.test('a Windows path and a loop of links are errors that say so', async (t) => {
  const root = folder(t, { loop: { link: 'loop' } });
  t.match(await inRoot(t, root, write('C:\\work\\a.txt'), write('C:/a.txt'), read('src\\a.txt'), write('loop')), [
    /Windows path.*forward slashes/,
    /Windows path/,
    /Windows path/,
    /too many symbolic links/,
  ]);
  t.same(readdirSync(root), ['loop']);
});

t.test('.env files cannot be read, searched or changed', async (t) => {
  const secrets = ['.env', 'app/.env.local', '.ENV', '.envrc', 'prod.env'];
  const root = folder(t, {
    ...Object.fromEntries(secrets.map((name) => [name, 'KEY=hunter2'])),
    innocent: { link: '.env' },
  });
  const steps = [...secrets, 'innocent'].flatMap((path) => [
    read(path),
    write(path),
    edit(path, 'KEY', 'x'),
    grep('KEY', { path }),
  ]);
  for (const result of await inRoot(t, root, ...steps)) t.match(result, /is protected: it may hold secrets/);
  t.match(await inRoot(t, root, grep('KEY'), grep('KEY', { glob: '.env' })), [/^\[No matches/, /^\[No matches/]);
});

t.test('.git can be read but not written', async (t) => {
  const root = folder(t, { '.git/HEAD': 'ref', hooks: { link: '.git/hooks' } });
  const paths = ['.git/HEAD', '.git/hooks/pre-commit', 'hooks/pre-commit', 'sub/.git', '.GIT/config'];
  const [head, ...refused] = await inRoot(
    t,
    root,
    read('.git/HEAD'),
    edit('.git/HEAD', 'ref', ''),
    ...paths.map((path) => write(path)),
  );
  t.equal(head, '1\tref');
  for (const result of refused) t.match(result, /nothing under .git/);
  t.same(readdirSync(join(root, '.git')), ['HEAD']);
});

t.test("neither this run's journal nor an earlier one can be touched, whatever allow says", async (t) => {
  const root = folder(t, { alias: { link: 'runs/now.jsonl' } });
  const plugin = workspace({ root, allow: () => true });
  const earlier = fileJournal(join(root, 'runs/earlier.jsonl'));
  await perform(t, plugin, [], { journal: earlier });
  const before = await earlier.read();
  const paths = ['runs/now.jsonl', 'alias', 'runs/earlier.jsonl'];
  const steps = [
    ...paths.flatMap((path) => [read(path), write(path), edit(path, 'Go.', 'x')]),
    write('runs/now.jsonl.lock/x'),
  ];
  const journal = fileJournal(join(root, 'runs/now.jsonl'));
  const [found, ...refused] = await perform(t, plugin, [grep('input'), ...steps], { journal });
  t.match(found, /^\[No matches/);
  for (const result of refused) t.match(result, /is protected: .*journal/);
  t.same(await earlier.read(), before);
});

t.test('allow overrules the defaults either way, and readOnly leaves out the tools that write', async (t) => {
  const root = folder(t, { '.env': 'A=1', 'private/a.txt': 'A=2' });
  const allow = (path, access) =>
    path.startsWith('private/') ? false : path === '.env' && access === 'read' ? true : undefined;
  t.match(await perform(t, workspace({ root, allow }), [grep('A='), write('.env'), read('private/a.txt')]), [
    '.env:1: A=1\n[Not searched: private/a.txt (protected)]',
    /protected/,
    /you may not read it/,
  ]);
  t.same(
    workspace({ root, readOnly: true }).tools.map(({ name, replayable }) => replayable && name),
    ['list_files', 'read_file', 'glob', 'grep'],
  );
  t.notOk(workspace({ root }).tools.some(({ name, replayable }) => replayable && /write|edit/.test(name)));
});

t.test('bad options throw at once', async (t) => {
  t.throws(() => workspace({}), /root must be the path of a folder/);
  t.throws(() => workspace({ root: join(folder(t), 'missing') }), /folder that exists/);
  t.throws(() => workspace({ root: '.', readonly: true }), /no option "readonly"/);
});

t.test('a missing path says what its nearest folder holds, unless that is closed', async (t) => {
  const root = folder(t, { 'src/a.py': '', 'private/plan': '' });
  const plugin = workspace({ root, allow: (path) => path !== 'private' });
  t.same(await perform(t, plugin, [read('src/deep/b.py'), grep('x', { path: 'tests' }), edit('private/b', 'a', 'b')]), [
    'Error: src/deep/b.py does not exist. The folder "src" holds: a.py',
    'Error: tests does not exist. The folder "." holds: private, src',
    'Error: private/b does not exist.',
  ]);
});

t.test('a name that only looks the same finds the file, and makes no twin', async (t) => {
  const root = folder(t, { 'cafe\u0301/1\u202fPM.txt': 'Noon' });
  const file_path = 'caf\u00e9/1 PM.txt';
  t.match(await inRoot(t, root, ['read_file', { file_path }], ['write_file', { file_path, content: 'One' }]), [/Noon/]);
  t.equal(contentOf(root, 'cafe\u0301/1\u202fPM.txt'), 'One');
});
