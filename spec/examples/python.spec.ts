import t from 'tap';
import { pythonRunner } from '../../scripts/examples/python.ts';
import { needsPython } from './run.ts';

const hasPython = await needsPython('json');
const run = (code, signal) => pythonRunner({}).run({ code }, { signal });

t.test('takes code bare or in fences', hasPython, async (t) => {
  t.equal(await run('print("好")'), '好');
  t.equal(await run('```python\nprint(1)\n```'), '1');
  t.equal(await run('Here it is:\r\n```py\r\nx = 2\r\n```\r\nThen:\r\n```\r\nprint(x)\r\n```\r\nDone.'), '2');
  t.equal(await run('```python\nprint(3)'), '3');
  t.equal(await run('```python\nprint(4)```'), '4');
  const quoting = 'print("""\n```sh\nls\n```\n""")';
  t.equal(await run(quoting), '```sh\nls\n```');
  t.equal(await run(`\`\`\`python\n${quoting}\n\`\`\``), '```sh\nls\n```');
});

t.test('gives the code none of our secrets, whatever their names', hasPython, async (t) => {
  Object.assign(process.env, { OPENAI_API_KEY: 'hush-1', DATABASE_URL: 'hush-2' });
  const printed = await run('import os; print(dict(os.environ))');
  t.match(printed, "'PATH'");
  t.notMatch(printed, 'hush');
});

t.test('reports a failure, silence and a flood, and stops when aborted', hasPython, async (t) => {
  await t.rejects(run('print("so far"); 1 / 0'), /so far.*ZeroDivisionError/s);
  t.match(await run('1 + 1'), 'printed nothing');
  await t.rejects(run('while True: print("x" * 9999)'), /^Stopped after 1 MB/);
  await t.rejects(run('while True: pass', AbortSignal.timeout(50)), { name: 'AbortError' });
});
