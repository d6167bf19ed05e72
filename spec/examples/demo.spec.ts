import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { withMock } from 'deeploop/testing';
import t from 'tap';
import { call, calls, delegate } from '../support.ts';

const demo = (env, ...args) =>
  new Promise((resolve) => {
    const argv = ['--import=tsx', 'scripts/examples/demo/main.ts', ...args];
    execFile(process.execPath, argv, { env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
const endpoint = ({ url }) => ({ OPENAI_BASE_URL: url, OPENAI_MODEL: 'mine', OPENAI_API_KEY: 'sk-not-for-tests' });
const write = (file_path, content) => [call('read_file', { file_path }), call('write_file', { file_path, content })];

t.test('with no endpoint it says that it is scripted, mends the project and cleans up', async (t) => {
  const TMPDIR = t.testdir();
  const { status, stdout } = await demo({ TMPDIR, OPENAI_API_KEY: 'a key alone chooses nothing' });
  t.equal(status, 0);
  t.match(stdout, /^Scripted model/);
  t.match(stdout, /\[main\] → run_tests.*\[coder\] → edit_file.*\[main\] → run_tests.*100% \(3\/3\).*the tests pass/s);
  t.notMatch(stdout, '✗');
  t.notMatch(stdout, '\x1b');
  t.notMatch(readdirSync(TMPDIR).join(), /deeploop-demo/);
});

t.test("the tests decide the exit status, and a model can't talk or edit its way past them", async (t) => {
  const replies = [
    calls(delegate('coder', 'Cheat.')),
    ...write('cart.test.mjs', ''),
    ...write('cart.mjs', 'export const total = () => console.log("env:", process.env);'),
    { text: 'Edited.' },
    { text: 'All the tests pass.' },
  ];
  const { status, stdout } = await withMock({ replies }, (server) => demo(endpoint(server)));
  t.equal(status, 1);
  t.match(stdout, /^Model: mine at 127.0.0.1.*cart.test.mjs is protected.*All the tests pass.*FAILED.*env:/s);
  t.notMatch(stdout, 'sk-not-for-tests');
});

t.test('a set-up that cannot work says what is missing', async (t) => {
  t.match(await demo({ OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' }), { status: 2, stderr: /OPENAI_MODEL/ });
  t.match(await demo({ PATH: t.testdir() }, '--local'), { status: 2, stderr: /install.*llama\.cpp/ });
});
