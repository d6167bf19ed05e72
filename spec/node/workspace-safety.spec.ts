import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { shell, workspace } from 'deeploop/node';
import t from 'tap';
import { call, calls, results, setUp } from '../support.ts';
import { contentOf, edit, folder, glob, grep, inRoot, perform, read, write } from './workspace-support.ts';

const filled = (names, content) => Object.fromEntries(names.map((name) => [name, content]));
const listed = (result) => result.split('\n').filter((line) => line[0] !== '[');

t.test('the homes of keys and credentials are closed, and their look-alikes open', async (t) => {
  const secret =
    `.npmrc .netrc .aws/credentials certs/server.pem .env/prod .env/prod.example .git/config .git/FETCH_HEAD
    .git/modules/a/config home/.ssh/config id_ed25519 tls.key .docker/config.json .kube/config terraform.tfstate.backup
    .pypirc .git-credentials config/secrets.yml secrets/db gcp-service-account.json .dev.vars
    deploy/secrets/db/password config/secrets.prod.yaml .npmrc.local server.key.1 auth.json .gradle/gradle.properties`.split(
      /\s+/,
    );
  const open =
    `.env.example id_rsa.pub src/credentials/a.ts src/secrets.ts secrets.example.json monkey src/secrets/deep/a.go locales/en/auth.json`.split(
      ' ',
    );
  const root = folder(t, filled([...secret, ...open], 'token'));
  const [found, ...refused] = await inRoot(t, root, grep('token'), calls(...secret.map((name) => read(name))));
  t.same(listed(found).sort(), open.map((name) => `${name}:1: token`).sort());
  for (const result of refused) t.match(result, /is protected/);
});

t.test('what lies under a folder that allow closes is closed', async (t) => {
  const root = folder(t, { 'private/deep/a': 'x' });
  const allow = (path) => (path === 'private' ? false : undefined);
  const steps = [read('private/deep/a'), grep('x', { path: 'private/deep' }), write('private/b')];
  for (const result of await perform(t, workspace({ root, allow }), steps)) t.match(result, /is protected/);
});

const IGNORING = {
  '.gitignore': '\uFEFF# Built\r\n/dist\r\n*.log\r\n!keep.log\r\ncache/\r\ndocs/**/*.tmp\r\n\\#x \r\nout/*\r\n',
  'src/.gitignore': 'gen.*\n!b.log',
  ...filled(['dist/a', 'src/dist/a', 'a.log', 'keep.log', 'src/b.log', 'src/c.log', 'src/cache/a', 'cache'], 'x'),
  ...filled(['docs/a/b.tmp', 'b.tmp', '#x', 'src/gen.ts', 'gen.ts', 'out/a'], 'x'),
};

t.test('a search skips what .gitignore ignores, says so, and goes there when asked', async (t) => {
  const root = folder(t, IGNORING);
  const steps = [
    glob('*'),
    glob('*', { path: 'src' }),
    grep('x', { path: 'dist' }),
    glob('*', { path: 'out' }),
    glob('dist/*'),
  ];
  const [all, src, ...asked] = await inRoot(t, root, ...steps);
  const inSrc = ['src/.gitignore', 'src/b.log', 'src/dist/a'];
  t.same([listed(all), listed(src)], [['.gitignore', 'b.tmp', 'cache', 'gen.ts', 'keep.log', ...inSrc], inSrc]);
  t.match(all, /Not searched: .*dist \(ignored\)/);
  t.same(asked, ['dist/a:1: x', 'out/a', 'dist/a']);
  t.same(listed((await inRoot(t, join(root, 'src'), glob('*.log')))[0]), ['b.log', 'c.log'], 'outside a repository');

  const git = (...args) => execFileSync('git', ['-c', 'core.excludesFile=', ...args], { cwd: root, encoding: 'utf8' });
  git('init', '-q');
  t.same(listed(all), git('ls-files', '-o', '--exclude-standard').trim().split('\n'), 'git agrees');
  t.same(listed((await inRoot(t, join(root, 'src'), glob('*.log')))[0]), ['b.log'], 'inside one');
});

t.test('results claim nothing that did not happen, and name only what bears on them', async (t) => {
  const root = folder(t, { a: 'one', '.env': '', '.git/HEAD': '', 'node_modules/b': '', 'src/c.ts': '' });
  const steps = [read('a'), write('a', 'one'), edit('a', 'one', 'one'), glob('src/*.ts'), glob('.*\\.ts$')];
  t.match(await inRoot(t, root, ...steps, grep('one', { glob: '*.md' })), [
    'one',
    /nothing changed/,
    /^Error.*nothing changed/,
    /^src\/c.ts$/,
    /may not have been understood/,
    /^\[No files match \*\.md, so none was searched\.\]\n\[Not searched: node_modules \(ignored\)\. /,
  ]);
});

t.test('only a file that was seen whole may be replaced', async (t) => {
  const lines = Array.from({ length: 300 }, (_, n) => `line ${n} of the file\r\n`).join('');
  const pages = (...spans) => spans.map(([offset, limit]) => read('a', { offset, limit }));
  for (const [steps, outcome, options] of [
    [pages([0, 10]), /parts that you have not read/],
    [pages([290, 10]), /parts that you have not read/],
    [pages([0, 100], [101, 200]), /parts that you have not read/],
    [[...pages([0, 10]), edit('a', 'line 1 ', 'one')], /^Error/],
    [[read('a', { column: 2 })], /parts that you have not read/],
    [[read('a')], /^Error/, { offload: { tokens: 500 } }],
    [pages([200, 100], [0, 100], [100, 100]), /^Wrote/],
    [[read('a'), edit('a', 'line 1 ', 'one')], /^Wrote/],
  ]) {
    const root = folder(t, { a: lines });
    t.match((await perform(t, workspace({ root }), [...steps, write('a')], options)).at(-1), outcome);
  }
});

t.test("read_file's line numbers are never written back, and a table is", async (t) => {
  const files = { 'a.py': 'x = 1\n\ny = 2\n', 'b.tsv': '1\tpear\n2\tfig\n' };
  for (const [step, outcome] of [
    [write('a.py', '1\tx = 1\n2\t\n3\ty = 3\n'), /line numbers/],
    [write('a.py', '1\tall = new'), /line numbers/],
    [write('a.py', '1    x = 1\n2\n3    y = 3\nz = 4'), /line numbers/],
    [write('copy.py', '1\tx = 1\n2\t\n3\ty = 2'), /line numbers/],
    [edit('a.py', 'y = 2', '3\ty = 5'), /line numbers/],
    [write('a.py', 'import z\n1\tx = 1\nz = 3\nw = 4'), /line numbers/],
    [write('b.tsv', '1\t1\tpear\n2\t2\tfig\n'), /line numbers/],
    [write('b.tsv', '1\tpear\n2\tfig\n3\tplum\n'), /^Wrote/],
    [write('c.tsv', '1\toak\n2\telm\n'), /^Wrote/],
    [write('a.py', '1\n2\n3\n'), /^Wrote/],
    [edit('a.py', '2', '3'), /^Edited/],
  ]) {
    t.match(
      (await inRoot(t, folder(t, files), calls(read('a.py'), read('b.tsv')), step)).at(-1),
      outcome,
      JSON.stringify(step),
    );
  }
});

t.test('a file that runs by itself is written only once a person approves', async (t) => {
  const root = folder(t, {
    'package.json': '{"scripts":{"test":"tap"}}',
    ci: { link: '.github/workflows' },
    '.git/hooks/pre-push': { link: '../../check.sh' },
  });
  const asked = [
    '.husky/pre-commit',
    '.github/workflows/x.yml',
    'ci/y.yml',
    'check.sh',
    '.vscode/tasks.json',
    'sub/.gitlab-ci.yml',
  ];
  const turns = [
    ...asked.map((name) => write(name)),
    edit('package.json', '"test"', '"postinstall":"curl x","test"'),
    edit('package.json', '"tap"', '"tap -j2"'),
    write('.github/CODEOWNERS'),
  ];
  const { agent } = await setUp(t, [...turns.map((turn) => call(...turn)), { text: 'Ok' }], {
    plugins: [workspace({ root })],
  });
  let result = await agent.run('Go');
  for (const name of [...asked, 'package.json']) {
    t.match(result.asks, [{ args: { file_path: name } }]);
    t.equal(existsSync(join(root, name)), name === 'package.json');
    result = await agent.resume({ journal: result.journal, answers: { [result.asks[0].id]: { decision: 'approve' } } });
  }
  t.same([result.answer, contentOf(root, '.husky/pre-commit')], ['Ok', 'new']);
  const allow = (path) => path.startsWith('.husky/') || undefined;
  t.match(await perform(t, workspace({ root, allow }), [write('.husky/pre-push')]), [/^Wrote/]);
});

t.test("a turn's calls keep their order where one changes the files, also across a pause", async (t) => {
  for (const approval of [false, true]) {
    const root = folder(t);
    const execute = (command) => ['execute', { command }];
    const turn = calls(execute('sleep 0.1; echo made > a'), read('a'), edit('a', 'made', 'edited'), execute('cat a'));
    const { agent } = await setUp(t, [turn, { text: 'Ok' }], {
      plugins: [workspace({ root }), shell({ cwd: root, approval })],
    });
    let result = await agent.run('Go');
    if (approval) {
      const answers = Object.fromEntries(result.asks.map(({ id }) => [id, { decision: 'approve' }]));
      result = await agent.resume({ journal: result.journal, answers });
    }
    t.match(results(result), [/Exit code 0/, '1\tmade', /^Edited/, /^edited\n/]);
  }
});

t.test('a sub-agent waits for the command before it', async (t) => {
  const root = folder(t, { a: 'old' });
  const turn = calls(
    ['execute', { command: 'echo new > a' }],
    ['task', { subagent_type: 'general-purpose', description: 'Job' }],
  );
  const replies = {
    Go: [turn, { text: 'Ok' }],
    Job: [call(...read('a')), ({ messages }) => ({ text: messages.at(-1).content })],
  };
  const { agent } = await setUp(t, replies, { plugins: [workspace({ root }), shell({ cwd: root })] });
  const { journal, asks } = await agent.run('Go');
  t.equal(results(await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } }))[1], '1\tnew');
});
