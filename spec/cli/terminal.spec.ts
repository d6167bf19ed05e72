// The command in a real terminal, read back from tmux's screen.

import { execFileSync, spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { call, calls, plan } from '../support.ts';
import { bundle, project, until } from './support.ts';

const needsTmux = { skip: spawnSync('tmux', ['-V']).error && 'needs tmux' };
const { bin } = await bundle('terminal');
let servers = 0;

async function terminal(t, replies, { columns = 80, rows = 24 } = {}) {
  const { cwd, env } = await project(t, bin, replies);
  const options = { cwd, env: { ...env, LC_ALL: 'C.UTF-8' }, encoding: 'utf8' };
  const server = ['-u', '-f', '/dev/null', '-L', `deeploop-${process.pid}-${servers++}`];
  const tmux = (...args) => execFileSync('tmux', [...server, ...args], options);
  // `cat` keeps the window open. The trap keeps Ctrl-C from ending the shell around the command.
  const script = 'trap : INT; "$0" "$1" Go; echo "status $?"; cat';
  tmux('new', '-d', '-x', `${columns}`, '-y', `${rows}`, 'sh', '-c', script, process.execPath, bin);
  t.teardown(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p', '-S', '-').trimEnd();
  const see = (pattern) => until(() => pattern.test(screen()));
  return { cwd, tmux, screen, see, type: (...keys) => tmux('send-keys', ...keys) };
}

/** A reply that is held back until `release`. */
function held(reply) {
  const gate = new EventEmitter();
  const opened = once(gate, 'open');
  return { reply: () => opened.then(() => reply), release: () => gate.emit('open') };
}

t.test('Chinese in a small window: nothing wraps, and no frame is left behind', needsTmux, async (t) => {
  const steps = Array.from({ length: 12 }, (_, n) => `第${n}步：整理销售数据并且生成每个月的汇总图表`);
  const marked = (done) => plan(...steps.map((step, n) => (n < done ? `x ${step}` : n === done ? `> ${step}` : step)));
  const next = held(call('list_files'));
  const replies = [marked(6), next.reply, marked(12), { text: '全部完成。' }];
  const { see, screen, tmux } = await terminal(t, replies, { columns: 32, rows: 10 });
  await see(/50% \(6\/12\)/);
  t.match(screen(), /thinking\n\n☑ 第5步.*…\n▶ 第6步.*…\n/);
  t.ok(screen().split('\n').length <= 10, 'the live part fits the window');

  tmux('resize-window', '-x', '40', '-y', '20');
  await see(/▶ 第6步：整理销售数据并且生成每个月的汇…/);
  next.release();
  await see(/status 0/);
  t.notMatch(screen(), /▶|☐|50%/);
  t.equal(screen().match(/☑.*…\n/g).length, 12);
  t.match(screen(), /100% \(12\/12\)\n\n全部完成。/);
});

t.test('approval: yes, no, advice, and nothing typed ahead counts', needsTmux, async (t) => {
  const first = held(calls(...['one', 'two', 'three'].map((word) => ['execute', { command: `echo ${word} >> log` }])));
  const echo = ({ messages }) => ({ text: messages.at(-1).content });
  const { see, type, cwd, screen } = await terminal(t, [first.reply, echo]);
  await see(/thinking/);
  type('y', 'Enter', 'y');
  first.release();
  for (const [word, answer] of [
    ['one', 'n'],
    ['two', 'y'],
    ['three', '改用文件工具'],
  ]) {
    await see(new RegExp(`command: echo ${word} >> log\nAllow it\\?.*instead:$`));
    type(answer, 'Enter');
  }
  await see(/status 0/);
  t.equal(readFileSync(join(cwd, 'log'), 'utf8'), 'two\n');
  t.match(screen(), /Error: .*改用文件工具.*\nstatus 0/);
});

for (const [key, status] of [
  ['C-c', 130],
  ['C-d', 3],
]) {
  t.test(`${key} at a question runs nothing`, needsTmux, async (t) => {
    const { see, type, cwd, screen } = await terminal(t, [call('execute', { command: 'touch ran' })]);
    await see(/Allow it/);
    type(key);
    await see(/status \d/);
    t.match(screen(), new RegExp(`To continue: deeploop --resume.*status ${status}`, 's'));
    t.notOk(existsSync(join(cwd, 'ran')));
  });
}

t.test('Ctrl-C while the model thinks', needsTmux, async (t) => {
  const { see, type, screen } = await terminal(t, [plan('> Wait'), { text: 'Half of', stall: 2 }]);
  await see(/Half of/);
  type('C-c');
  await see(/status \d/);
  t.match(screen(), /^\n▶ Wait\n░+ 0% \(0\/1\)\n\nInterrupted.\nTo continue.*status 130/s);
});
