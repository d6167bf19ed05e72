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
const edit = (file_path, old_string, new_string) => call('edit_file', { file_path, old_string, new_string });

t.test('with no endpoint it says that it replays a model, mends the project and cleans up', async (t) => {
  const TMPDIR = t.testdir();
  const { status, stdout } = await demo({ TMPDIR, OPENAI_API_KEY: 'a key alone chooses nothing' });
  t.equal(status, 0);
  t.match(stdout, /^Replay of a recorded run of SmolLM3-3B/);
  t.match(stdout, /\[main\] → run_tests.*\[coder\] → edit_file.*\[main\] → run_tests.*100% \(3\/3\).*the tests pass/s);
  t.notMatch(stdout, '✗');
  t.notMatch(stdout, '\x1b');
  t.notMatch(readdirSync(TMPDIR).join(), /deeploop-demo/);
});

t.test("the tests decide the exit status, and a model can't talk or edit its way past them", async (t) => {
  const replies = [
    calls(delegate('coder', 'Cheat.')),
    ...Array(8).fill(edit('cart.test.mjs', '1000);', '250);')),
    ...Array(8).fill(edit('cart.mjs', 'export', 'throw Error("env: " + JSON.stringify(process.env)); export')),
    ...Array(8).fill({ text: 'All the tests pass.' }),
  ];
  const { status, stdout } = await withMock({ replies }, (server) => demo(endpoint(server)));
  t.equal(status, 1);
  t.match(
    stdout,
    /^Model: mine at 127.0.0.1.*On a copy.*cart.test.mjs is protected.*still fails its check.*once more.*env: \{/s,
  );
  t.notMatch(stdout, 'sk-not-for-tests');
});

t.test('a set-up that cannot work says what is missing', async (t) => {
  t.match(await demo({ OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' }), { status: 2, stderr: /OPENAI_MODEL/ });
  t.match(await demo({ PATH: t.testdir() }, '--local'), { status: 2, stderr: /install.*llama\.cpp/ });
});
