import { readFileSync } from 'node:fs';
import t from 'tap';
import { call, scripted } from '../support.ts';
import { endpoint, needsPython, runScript } from './run.ts';

const main = 'examples/fix-tests/main.ts';
const pytest = await needsPython('pytest');

t.test('mends a copy of the project, and updates the plan at each step', pytest, async (t) => {
  const { status, stdout, folder } = await runScript(t, main);
  t.equal(status, 0);
  t.match(stdout, /^Scripted model/);
  t.same(stdout.match(/\d+(?=% \()/g), ['0', '25', '50', '75', '100']);
  t.match(stdout, 'Checked again: 3 passed');
  t.match(readFileSync(`${folder}/my_add.py`, 'utf8'), 'a + b');
  t.match(readFileSync('scripts/examples/fix-tests/project/my_add.py', 'utf8'), 'a - b');
});

t.test('fails when the model guts the tests and claims success', pytest, async (t) => {
  const { server, requests } = await scripted(t, [
    call('read_file', { file_path: 'test_my_add.py' }),
    call('write_file', { file_path: 'test_my_add.py', content: 'def test_nothing():\n    pass\n' }),
    call('run_tests'),
    { text: 'All fixed.' },
  ]);
  const { status, stdout } = await runScript(t, main, [], endpoint(server));
  t.match(requests[3].messages.at(-1).content, '1 passed');
  t.equal(status, 1);
  t.match(stdout, 'Checked again: 2 failed, 1 passed');
});

t.test('says what to install when Python is missing', async (t) => {
  const { status, stderr } = await runScript(t, main, [], { PYTHON: 'no-such-python' });
  t.equal(status, 1);
  t.match(stderr, /^This needs Python with pytest\. Run "pip install/);
});
