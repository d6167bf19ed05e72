import { existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { call, calls, ofType, plan, toolNames } from '../support.ts';
import { bundle, project, until } from './support.ts';

const { bin, index } = await bundle('run');
const jsonLines = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const append = (word) => ['execute', { command: `echo ${word} >> log` }];

t.test('it works in the current folder, and standard output is the answer alone', async (t) => {
  const replies = [
    plan('> 写文件'),
    call('write_file', { file_path: '甲.txt', content: '你好' }),
    plan('x 写文件'),
    { text: '写好了。' },
  ];
  const { run, cwd, requests, journals } = await project(t, bin, replies, { 'AGENTS.md': 'Be kind.' });
  const { status, stdout, stderr } = await run('--language', 'zh', '写', '文件');
  t.same([status, stdout], [0, '写好了。\n']);
  t.match(stderr, /^\[main\] ▶ 写文件\n.*→ write_file 甲.txt 你好\n.*100% \(1\/1\)\n$/s);
  t.equal(readFileSync(join(cwd, '甲.txt'), 'utf8'), '你好');
  t.match(requests[0].messages, [{ content: /当前目录.*Be kind/s }, { content: '写 文件' }]);
  t.ok(toolNames(requests[0]).includes('execute'));
  t.same(journals(), [], 'a run that answered leaves nothing behind');
});

t.test('escape codes from a model, a file or a server reach neither stream', async (t) => {
  const codes = '\x1b[2J\x1b]52;c;eA==\x07\x9b2J\r\u202e';
  const script = [
    plan(`x Step${codes}`),
    call('read_file', { file_path: 'bad.txt' }, { text: `Look${codes}` }),
    call('read_file', { file_path: `no${codes}` }),
    { text: `Answer${codes}` },
  ];
  const replies = [
    ...script,
    ...script,
    call('execute', { command: `ls${codes}` }),
    { status: 400, error: `No${codes}` },
  ];
  const { run } = await project(t, bin, replies, { 'bad.txt': codes });
  const outputs = [await run('Go'), await run('--json', 'Go'), await run('Go'), await run('Go')];
  t.same(
    outputs.map(({ status }) => status),
    [0, 0, 3, 1],
  );
  for (const { stdout, stderr } of outputs) t.notMatch(stdout + stderr, /[^\P{Cc}\n]|\u202e/u);
  t.equal(jsonLines(outputs[1].stdout).at(-1).answer, `Answer${codes}`, 'JSON keeps the text');
  t.match(outputs[2].stderr, 'ls\\u001b[2J\\u001b]52;c;eA==', 'an approval shows all of it');
});

t.test('with nobody to ask it pauses, and a later call answers', async (t) => {
  const { run, cwd, journals } = await project(t, bin, [calls(append('one'), append('two')), { text: 'Logged.' }]);
  const paused = await run('--json', 'Log');
  const { asks, journal } = jsonLines(paused.stdout).at(-1);
  t.equal(paused.status, 3);
  t.match(paused.stderr, `--resume ${journal}`);
  t.notOk(existsSync(join(cwd, 'log')));
  t.match(await run('--resume', '--approve', 'typo'), { status: 2, stderr: /no ask .*has this id/ });
  t.equal((await run('--resume', journal, '--reject', asks[0].id)).status, 3);
  t.match(await run('--resume', '--approve', asks[1].id), { status: 0, stdout: 'Logged.\n' });
  t.equal(readFileSync(join(cwd, 'log'), 'utf8'), 'two\n');
  t.same(journals(), []);
});

for (const [name, expected] of [
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', null],
]) {
  t.test(`${name} leaves a run that resumes without repeating a command`, async (t) => {
    const replies = [call('execute', { command: 'echo ran >> log; sleep 60' }), { text: 'Resumed.' }];
    const { start, run, cwd, requests } = await project(t, bin, replies);
    const { child, ended } = start(['--yes', 'Go']);
    await until(() => existsSync(join(cwd, 'log')) && readFileSync(join(cwd, 'log'), 'utf8'));
    child.kill(name);
    t.has(await ended, { status: expected, stdout: '' });
    t.has(await run('--resume', '--yes'), { status: 0, stdout: 'Resumed.\n' });
    t.equal(readFileSync(join(cwd, 'log'), 'utf8'), 'ran\n');
    t.match(requests[1].messages.at(-1), { role: 'tool', content: /^Error/ });
  });
}

t.test('a named journal is a conversation, and stays', async (t) => {
  const { run, requests } = await project(t, bin, [{ text: 'One.' }, { text: 'Two.' }]);
  await run('-j', 'chat.jsonl', 'First');
  await run('-j', 'chat.jsonl', 'Second');
  t.same(
    requests[1].messages.slice(1).map(({ content }) => content),
    ['First', 'One.', 'Second'],
  );
  t.has(await run('--resume', '-j', 'chat.jsonl'), { status: 0, stdout: 'Two.\n' });
});

t.test('a failed run exits with 1, and says how to go on', async (t) => {
  const { run } = await project(t, bin, [call('list_files'), { text: 'Empty.' }]);
  const { status, stdout, stderr } = await run('--json', '--max-steps', '1', 'Go');
  t.equal(status, 1);
  t.equal(ofType(jsonLines(stdout), 'tool.started')[0].name, 'list_files');
  t.match(jsonLines(stdout).at(-1), { type: 'result', status: 'failed', code: 'max_steps', usage: { modelCalls: 1 } });
  t.has(await run(...stderr.match(/To continue: deeploop (.*)/)[1].split(' ')), { status: 0, stdout: 'Empty.\n' });
});

t.test('an agent from a module, which may log and hold handles', async (t) => {
  const source = `import { createAgent, openai } from '${pathToFileURL(index)}';
    console.log('noise');
    setInterval(() => {}, 1000);
    export default createAgent({ model: openai(), instructions: 'Mine.', todos: false, generalPurpose: false });`;
  const replies = [{ status: 400, error: 'No' }, { text: 'Hi.' }];
  const { run, requests } = await project(t, bin, replies, { 'my #1.mjs': source });
  t.match(await run('--agent', 'my #1.mjs', 'Go'), { status: 1, stderr: /--agent 'my #1.mjs' --resume/ });
  t.match(await run('--resume'), { status: 2, stderr: /no unfinished run/ }, "it is not the built-in agent's run");
  t.has(await run('--agent', 'my #1.mjs', '--resume'), { status: 0, stdout: 'Hi.\n' });
  t.same([requests[1].messages[0].content, toolNames(requests[1])], ['Mine.', []]);
});

t.test('"-" stands for standard input', async (t) => {
  const { start, requests } = await project(t, bin, [{ text: 'Fine.' }]);
  const { child, ended } = start(['Review:', '-']);
  child.stdin.end('\ufeff差异');
  await ended;
  t.equal(requests[0].messages[1].content, 'Review: \n差异');

  const gbk = start(['-']);
  gbk.child.stdin.end(Buffer.from('b2eed2ec', 'hex'));
  t.match(await gbk.ended, { status: 2, stderr: /not UTF-8/ });
});

t.test('--yes cannot run for ever', async (t) => {
  const source = `import { createAgent, openai } from '${pathToFileURL(index)}';
    const execute = { name: 'execute', run: (args, { answer, pause }) => (answer ? args : pause()) };
    export default createAgent({ model: openai(), tools: [execute] });`;
  const replies = (_request, { step }) => call('execute', { command: `echo ${step}` });
  const { run, requests } = await project(t, bin, replies, { 'agent.mjs': source });
  t.match(await run('--yes', '--max-steps', '3', 'Go'), { status: 1, stderr: /ran out of steps/ });
  t.equal((await run('--yes', '--agent', 'agent.mjs', 'Go')).status, 3);
  t.equal(requests.length, 3 + 101);
});

t.test(
  'an answer that cannot be written is not lost',
  { skip: !existsSync('/dev/full') && 'needs /dev/full' },
  async (t) => {
    const { start, run } = await project(t, bin, [{ text: 'Precious.' }]);
    t.match(await start(['Go'], { stdio: ['ignore', openSync('/dev/full', 'w'), 'pipe'] }).ended, {
      status: 1,
      stderr: /ENOSPC/,
    });
    t.has(await run('--resume'), { status: 0, stdout: 'Precious.\n' });
  },
);

t.test('a reader that goes away stops the run', async (t) => {
  const { start } = await project(t, bin, () => ({ text: 'x'.repeat(10_000), chunkSize: 1, interval: 10 }));
  const { child, output, ended } = start(['--json', 'Go']);
  await until(() => output.stdout);
  child.stdout.destroy();
  t.equal((await ended).status, 141);
});

t.test('bad usage exits with 2, names the cause and asks no model', async (t) => {
  const { run, start, env, cwd } = await project(t, bin, [], { 'empty.mjs': '', 'notes.txt': 'Mine.\n' });
  for (const [args, cause] of [
    [[], /Give it a task/],
    [['--jsno', 'Go'], /--jsno/],
    [['--max-steps', '1k', 'Go'], /whole number/],
    [['--language', 'fr', 'Go'], /en or zh/],
    [['--approve', 'x', 'Go'], /need --resume/],
    [['-r', '--approve', 'x', '--reject', 'x'], /both/],
    [['-r', 'gone.jsonl'], /no journal at gone.jsonl/],
    [['-r', '-j', 'a.jsonl', 'Go'], /takes no task/],
    [['-a', 'gone.mjs', 'Go'], /Cannot load gone.mjs/],
    [['-a', 'empty.mjs', 'Go'], /export default/],
    [['-a', 'empty.mjs', '-m', 'x', 'Go'], /built-in agent/],
  ]) {
    const { status, stdout, stderr } = await run(...args);
    t.same([status, stdout], [2, ''], args.join(' '));
    t.match(stderr, cause);
  }
  t.match(await start(['Go'], { env: { ...env, OPENAI_MODEL: '' } }).ended, { status: 2, stderr: /--model/ });
  t.match(await run('-j', 'notes.txt', 'Go'), { status: 1, stderr: /notes.txt/ });
  t.equal(readFileSync(join(cwd, 'notes.txt'), 'utf8'), 'Mine.\n');
});

t.test('help, version and subcommands', async (t) => {
  const { run } = await project(t, bin, []);
  t.match(await run('--help'), { status: 0, stdout: /Exit status/ });
  t.equal((await run('-v')).stdout.trim(), JSON.parse(readFileSync('package.json', 'utf8')).version);
  for (const name of ['mock', 'compile'])
    t.match(await run(name, '--help'), { status: 0, stdout: `Usage: deeploop ${name}` });
});
