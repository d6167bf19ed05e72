import { stripVTControlCharacters } from 'node:util';
import { approval } from 'deeploop/plugins';
import { terminalView } from 'deeploop/progress';
import t from 'tap';
import { call, calls, delegate, plan, setUp, spy } from '../support.ts';

/** What a view writes over a whole run. */
async function shown(t, terminal, replies) {
  const { agent } = await setUp(t, replies, { tools: [spy('look')[0]] });
  let written = '';
  const write = (text) => {
    written += text;
  };
  const view = terminalView({ write, ...terminal });
  await agent.run('Start', { onEvent: view.onEvent });
  view.close();
  return written;
}

t.test('in a pipe: plain lines, with two children of one type told apart', async (t) => {
  const written = await shown(
    t,
    {},
    {
      Start: [
        calls(delegate('general-purpose', 'Left'), delegate('general-purpose', 'Right')),
        { text: 'The answer.' },
      ],
      Left: [{ status: 500 }, call('look', { at: 'left' }), { text: 'L' }],
      Right: [call('lok'), plan('x Look'), { text: 'R' }],
    },
  );
  const by = (name) =>
    written.split('\n').flatMap((line) => (line.startsWith(`[${name}] `) ? line.slice(name.length + 3) : []));
  t.same(by('main'), ['→ task general-purpose Left', '→ task general-purpose Right']);
  t.match(by('general-purpose'), [/^↻ retrying/, '→ look left', '← L']);
  t.match(by('general-purpose 2'), [/^✗ lok Error/, '☑ Look', /100% \(1\/1\)/, '← R']);
  t.notMatch(written, /The answer|[^\P{Cc}\n]/u);
});

t.test('on a terminal: lines fit, only our own codes are sent, and colour is optional', async (t) => {
  const replies = [
    plan(`x ${'宽'.repeat(30)}`),
    call('look', { at: `\x1b]0;title\x07${'😀'.repeat(30)}` }),
    { text: 'Done.' },
  ];
  const written = await shown(t, { isTTY: true, columns: 21, hasColors: () => false }, replies);
  t.notMatch(written, /title|\[\d+m/);
  const lines = stripVTControlCharacters(written).split(/[\r\n]/);
  t.ok(lines.includes(`☑ ${'宽'.repeat(9)}…`));
  t.ok(lines.includes(`[main] • look ${'😀'.repeat(3)}…`));
  t.match(await shown(t, { isTTY: true, hasColors: () => true }, replies), '\x1b[32m████');
});

t.test('a sub-agent that goes on after an approval is announced once', async (t) => {
  const replies = [calls(delegate('general-purpose', 'Look')), call('look'), { text: 'Seen.' }, { text: 'Done.' }];
  const { agent } = await setUp(t, replies, { tools: [spy('look')[0]], plugins: [approval({ tools: ['look'] })] });
  const lines = [];
  const { onEvent } = terminalView({ write: (line) => lines.push(line) });
  const { journal, asks } = await agent.run('Start', { onEvent });
  await agent.resume({ journal, onEvent, answers: { [asks[0].id]: { decision: 'approve' } } });
  t.same(lines, ['[main] → task general-purpose Look\n', '[general-purpose] → look\n', '[general-purpose] ← Seen.\n']);
});
