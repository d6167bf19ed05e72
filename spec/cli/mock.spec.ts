import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { withMock } from 'deeploop/testing';
import t from 'tap';
import { mock } from '../../lib/cli/mock.ts';
import { textOf, user } from '../testing/client.ts';

const folder = t.testdir({
  'list.json': '[{ "text": "Hi" }]',
  'windows.json': '\ufeff{\r\n"replies": { "Hello": [{ "text": "Hi" }] }\r\n}',
  'utf16.json': Buffer.from('\ufeff[]', 'utf16le'),
  'typo.json': '[{ "txt": "Hi" }]',
  'other.json': '{ "format": "deeploop-recording" }',
});
const file = (name) => join(folder, name);

/** A command that asks once, and succeeds only if it is told "Hi" and holds the given key. */
const asking = (prompt = 'Hello', key = 'scripted-key') => [
  '--',
  process.execPath,
  '-e',
  `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    body: JSON.stringify({ model: 'm', messages: [{ role: 'user', content: ${JSON.stringify(prompt)} }] }),
  }).then((r) => r.json()).then((r) => process.exit(r.choices?.[0].message.content === 'Hi' && process.env.OPENAI_API_KEY === '${key}' ? 0 : 9))`,
];

async function run(...argv) {
  const { log, error } = console;
  const lines = [];
  console.log = console.error = (line) => lines.push(line);
  const status = await mock(argv).finally(() => Object.assign(console, { log, error }));
  return { status, output: lines.join('\n') };
}

process.env.OPENAI_API_KEY = 'the-real-key';

t.test('prints its URL, serves until stopped, and then judges the script', async (t) => {
  const entry = `import(${JSON.stringify(new URL('../../lib/cli/mock.ts', import.meta.url))}).then(async ({ mock }) => process.exitCode = await mock(process.argv.slice(1)))`;
  for (const asks of [true, false]) {
    const child = spawn(process.execPath, ['--import=tsx', '-e', entry, file('list.json')]);
    const [errors, exit] = [text(child.stderr), once(child, 'exit')];
    const url = `${await once(child.stdout, 'data')}`.trim();
    if (asks) t.equal(await textOf({ url }, user('Hello')), 'Hi');
    child.kill('SIGTERM');
    t.same(await exit, [asks ? 0 : 1, null]);
    t.match(await errors, asks ? /^$/ : /never requested/);
  }
});

t.test('runs a command without the real key, and passes on its failure', async (t) => {
  t.same(await run(file('windows.json'), ...asking()), { status: 0, output: '' });
  const lost = await run(file('windows.json'), ...asking('Bye\u009b2J'));
  t.match(lost, { status: 9, output: /contains none of/ });
  t.notMatch(lost.output, '\u009b');
  t.match(await run(file('list.json'), '--', process.execPath, '-e', ''), { status: 1, output: /never requested/ });
  t.match(await run(file('list.json'), '--', file('missing')), { status: 127, output: /Cannot run/ });
});

t.test('records, then replays', async (t) => {
  await withMock({ replies: [{ text: 'Hi' }] }, async ({ url }) => {
    t.same(await run(file('saved.json'), '--record', url, ...asking('Hello 1', 'the-real-key')), {
      status: 0,
      output: '',
    });
  });
  t.match(await run(file('saved.json'), '--replay', ...asking('Hello 2')), {
    status: 9,
    output: /recorded: "user: Hello 1"/,
  });
  t.same(await run(file('saved.json'), '--replay', '--ignore', '\\d', ...asking('Hello 2')), { status: 0, output: '' });
});

t.test('explains itself and its refusals', async (t) => {
  t.match(await run('--help'), { status: 0, output: /^Usage: deeploop mock/ });
  await withMock({ replies: [] }, async ({ url }) => {
    for (const [argv, output] of [
      [[], /Name one file/],
      [[file('missing.json')], /Cannot read .*missing\.json/],
      [[file('utf16.json')], /in UTF-8/],
      [[file('typo.json')], /unknown field "txt"/],
      [[file('other.json')], /add --replay/],
      [[file('list.json'), '--prot', '1'], /--prot/],
      [[file('list.json'), '--port', 'x'], /takes a number/],
      [[file('list.json'), '--port', new URL(url).port], /EADDRINUSE/],
      [[file('list.json'), '--record', url], /it exists/],
      [[file('list.json'), '--record', url, '--replay'], /Choose one/],
    ]) {
      t.match(await run(...argv), { status: 2, output });
    }
  });
});
