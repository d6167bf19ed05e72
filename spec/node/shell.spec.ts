import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { shell } from 'deeploop/node';
import t from 'tap';
import { call, calls, delegate, failure, ofType, results, setUp } from '../support.ts';
import { contentOf, folder, perform } from './workspace-support.ts';

const execute = (command) => ['execute', { command }];
const run = (t, options, ...commands) =>
  perform(t, shell({ cwd: options.cwd ?? folder(t), approval: false, ...options }), commands.map(execute));

const until = async (condition) => {
  while (!condition()) await sleep(10);
};

/** Starts a grandchild that ignores SIGTERM, and writes its process id to the file `pid`. */
const STUBBORN = `sh -c 'trap "" TERM; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 1000' & until [ -f pid ]; do sleep 0.01; done`;
const started = (cwd) => until(() => existsSync(join(cwd, 'pid')));
const ended = (cwd) =>
  until(() => /^\s*(Z|$)/.test(spawnSync('ps', ['-o', 'stat=', '-p', contentOf(cwd, 'pid').trim()]).stdout.toString()));

t.test('gives both streams in order, and the exit code', async (t) => {
  const cwd = folder(t);
  const commands = ['echo 一; echo 2 >&2; echo 3 > /dev/stderr; exit 7', 'cd /; cat', 'pwd', 'echo a; kill 0'];
  const [streams, input, pwd, killed] = await run(t, { cwd }, ...commands);
  t.same([streams, input, pwd], ['一\n2\n3\n[Exit code 7]', '[Exit code 0]', `${cwd}\n[Exit code 0]`]);
  t.match(killed, /^a\n.*\[Exit code 143\]$/s);
  t.match(await run(t, {}, 'no-such-program', 'echo "'), [/not found\n\[Exit code 127/, /\[Exit code 2/]);
});

t.test('each command waits for approval by default', async (t) => {
  const cwd = folder(t);
  const replies = [calls(execute('touch a'), execute('touch b'), execute('touch c')), { text: 'Done.' }];
  const { agent, events, onEvent } = await setUp(t, replies, { plugins: [shell({ cwd })] });
  const { asks, journal } = await agent.run('Go.', { onEvent });
  t.match(asks, [{ tool: 'execute', args: { command: 'touch a' } }, {}, {}]);
  t.same(ofType(events, 'tool.started'), []);
  const decisions = [
    { decision: 'approve' },
    { decision: 'reject' },
    { decision: 'edit', args: { command: 'touch d' } },
  ];
  await agent.resume({ journal, answers: Object.fromEntries(asks.map(({ id }, i) => [id, decisions[i]])) });
  t.same(
    [...'abcd'].filter((name) => existsSync(join(cwd, name))),
    ['a', 'd'],
  );
});

t.test('a predicate waives approval only by returning false', async (t) => {
  const approval = async ({ args }) => ({ ls: false, pwd: true })[args.command];
  const plugins = [shell({ cwd: folder(t), approval })];
  const { agent } = await setUp(t, [calls(execute('ls'), execute('pwd'), execute('id'))], { plugins });
  t.same(
    (await agent.run('Go.')).asks.map(({ args }) => args.command),
    ['pwd', 'id'],
  );
});

t.test("approval follows the tool: to general-purpose, out of its plugin, and not to another's shell", async (t) => {
  const cwd = folder(t);
  const subagents = [
    { name: 'bare', description: '.', tools: shell({ cwd }).tools },
    { name: 'free', description: '.', plugins: [shell({ cwd, approval: false })] },
  ];
  const ls = call(...execute('ls'));
  const tasks = calls(delegate('general-purpose', 'one'), delegate('bare', 'two'), delegate('free', 'three'));
  const replies = { 'Go.': [tasks], one: [ls], two: [ls], three: [ls, { text: 'Done.' }] };
  const { agent } = await setUp(t, replies, { subagents, plugins: [shell({ cwd })] });
  t.same(
    (await agent.run('Go.')).asks.map(({ path }) => path[1]),
    ['general-purpose', 'bare'],
  );
});

t.test('a command inherits no keys', async (t) => {
  const secrets = { OPENAI_API_KEY: 'hunter2', DATABASE_URL: 'postgres://u:hunter2@db', LC_TOKEN: 'hunter2' };
  Object.assign(process.env, secrets);
  t.teardown(() => Object.keys(secrets).map((name) => delete process.env[name]));
  const [env] = await run(t, { env: { GIVEN: 'yes', HOME: undefined } }, 'env');
  t.notMatch(env, /hunter2|^HOME=/m);
  t.match(env, 'GIVEN=yes');
  t.match(env, `PATH=${process.env.PATH}`);
});

t.test('long output stays whole, where expand_result reaches it', async (t) => {
  const find = ({ messages }) =>
    call('expand_result', { id: /id (\w+)/.exec(messages.at(-1).content)[1], search: '15000' });
  const plugin = shell({ cwd: folder(t), approval: false });
  const [preview, found] = await perform(t, plugin, [execute('seq 1 30000'), find]);
  t.match(preview, /^1\n2\n.*30000\n\[Exit code 0\]\n\[This is a preview of 168907 /s);
  t.match(found, '14999\n15000\n15001');
});

t.test('past the limit, output keeps both ends, whole characters and an exact count', async (t) => {
  const commands = ['seq 1000000', 'yes 汉😀 | head -n 9000 | tr -d "\\n"'].map(execute);
  const [numbers, emoji] = await perform(t, shell({ cwd: folder(t), approval: false }), commands, { offload: false });
  const [, head, omitted, tail] =
    /^(1\n2\n.*)\n\[(\d+) characters left out.*?\]\n(.*\n1000000)\n\[Exit code 0\]$/s.exec(numbers);
  t.equal(head.length + Number(omitted) + tail.length + 1, 6_888_896);
  t.match(emoji, /^[汉😀]+\n\[\d+ characters left out.*\]\n[汉😀]+\n\[Exit code 0\]$/u);
  t.match((await run(t, {}, 'seq 1000000'))[0], /preview of 20000\d\d /);
});

t.test('colours, redrawn progress and binary data do not reach the model', async (t) => {
  const commands = [
    String.raw`printf '\e[31mred\e[0m\n1%%\r50%%\r100%%\r\na,1%%\rb,2%%\r'`,
    'echo start; head -c 9000 /bin/ls',
  ];
  const [text, binary] = await run(t, {}, ...commands);
  t.equal(text, 'red\n100%\na,1%\nb,2%\n[Exit code 0]');
  t.match(binary, /^start\n\[binary data\]\n.{0,500}$/s);
});

t.test('a timeout ends the whole group, and keeps the output so far', async (t) => {
  const cwd = folder(t);
  const [result] = await run(t, { cwd, timeout: 2000 }, `echo begun; ${STUBBORN}; wait`);
  t.match(result, /^Error.*stopped after 2 s. Its output:\nbegun/);
  await ended(cwd);
});

t.test('background jobs end with their command', async (t) => {
  const cwd = folder(t);
  t.same(await run(t, { cwd }, `${STUBBORN}; echo left`), ['left\n[Exit code 0]']);
  await ended(cwd);
});

t.test('a daemon that leaves the group cannot hold up the call', { skip: process.platform !== 'linux' }, async (t) => {
  const cwd = folder(t);
  const shown = await run(t, { cwd }, `setsid ${STUBBORN}; echo left`);
  process.kill(Number(contentOf(cwd, 'pid')), 'SIGKILL');
  t.same(shown, ['left\n[Exit code 0]']);
});

t.test('an abort ends the whole group', async (t) => {
  const cwd = folder(t);
  const controller = new AbortController();
  const plugins = [shell({ cwd, approval: false })];
  const { agent } = await setUp(t, [call(...execute(`${STUBBORN}; wait`))], { plugins });
  const failed = failure(agent.run('Go.', { signal: controller.signal }));
  await started(cwd);
  controller.abort();
  const error = await failed;
  t.match([error.code, results(error.partial)], ['aborted', [/unknown/]]);
  await ended(cwd);
});

t.test('a command does not outlive a host that is killed', async (t) => {
  const cwd = folder(t);
  const source = `import { runCommand } from ${JSON.stringify(new URL('../../lib/node/command.ts', import.meta.url))};
    const options = { cwd: process.argv[1], env: process.env, timeout: Infinity, signal: new AbortController().signal };
    await runCommand(['sh', '-c', process.argv[2]], options);`;
  const host = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', source, cwd, `${STUBBORN}; wait`]);
  await started(cwd);
  host.kill('SIGKILL');
  await ended(cwd);
  t.pass('the grandchild ended');
});

t.test('a wrapper gets the command as one argument, and a missing one runs nothing', async (t) => {
  t.match(await run(t, { wrapper: ['env', 'WRAPPED=a b'] }, `echo "$WRAPPED" '$x'`), ['a b $x\n[Exit code 0]']);
  t.match(await run(t, { wrapper: ['no-such-wrapper'] }, 'echo ran'), [
    /^[^\n]*no-such-wrapper.*not found\n\[Exit code 127\]$/,
  ]);
});

const BWRAP = ['bwrap', '--ro-bind', '/', '/', '--dev', '/dev', '--unshare-all', '--die-with-parent'];
const noBwrap = spawnSync(BWRAP[0], [...BWRAP.slice(1), 'true']).status !== 0 && 'needs a working bubblewrap';

t.test('under bubblewrap, only the working folder can be written', { skip: noBwrap }, async (t) => {
  const cwd = folder(t);
  const wrapper = [...BWRAP, '--bind', cwd, cwd];
  t.match(await run(t, { cwd, wrapper }, 'echo a > a', 'echo b > ../b'), ['[Exit code 0]', /Read-only file system/]);
  t.equal(contentOf(cwd, 'a'), 'a\n');
});

t.test('bad options throw at once', async (t) => {
  t.throws(() => shell({}), /cwd must be the path of a folder/);
  t.throws(() => shell({ cwd: '.', approve: false }), /no option "approve"/);
});
