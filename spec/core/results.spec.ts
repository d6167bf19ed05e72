import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import t from 'tap';
import { z } from 'zod';
import { call, calls, failure, list, never, plan, results, setUp, spy } from '../support.ts';

t.test("a tool's value reaches the model with nothing lost", async (t) => {
  class Money {
    #cents = 5;
    toString() {
      return `${this.#cents} cents`;
    }
  }
  const cases = [
    [new Map([['a', 1]]).keys(), '["a"]'],
    [new Headers({ a: '1' }), '[["a","1"]]'],
    [{ query: new URLSearchParams('a=1') }, '{"query":[["a","1"]]}'],
    [Buffer.from('héllo'), 'héllo'],
    [
      { body: Buffer.from('hi'), image: new Uint8Array([137, 0]) },
      '{"body":"hi","image":"[2 bytes that are not text]"}',
    ],
    [new Float32Array([1.5]), '[1.5]'],
    [JSON.parse('{"if":1,"then":2,"arrayBuffer":3}'), '{"if":1,"then":2,"arrayBuffer":3}'],
    [{ mean: Number.NaN, pattern: /a/, price: new Money() }, '{"mean":"NaN","pattern":"/a/","price":"5 cents"}'],
    [Object.assign(Object.create(null), { a: 1 }), '{"a":1}'],
  ];
  const [tool] = spy('get', ({ n }) => cases[n][0]);
  const { agent } = await setUp(t, [calls(...cases.map((_, n) => ['get', { n }])), { text: 'Ok' }], { tools: [tool] });
  t.same(
    results(await agent.run('Go')),
    cases.map(([, text]) => text),
  );
});

t.test('an asynchronous refinement is bounded by the timeout', async (t) => {
  const hangs = z.object({}).refine(never);
  const [tool, ran] = spy('act', undefined, { parameters: hangs });
  const { agent } = await setUp(t, [call('act'), { text: 'Ok' }], { tools: [tool], toolTimeout: 20 });
  t.match([results(await agent.run('Go')), ran.length], [[/timed out after 0.02 s/], 0]);
  const typed = await setUp(t, () => ({ text: '{}' }), { output: hangs, toolTimeout: 20 });
  t.match(await failure(typed.agent.run('Go')), { message: /timed out/ });
});

t.test("a plugin of the user's may have any name", async (t) => {
  const { agent } = await setUp(t, [plan('x A'), { text: 'Ok' }], { plugins: [{ name: 'todos', initial: {} }] });
  t.same((await agent.run('Go')).todos, list('x A'));
});

t.test('each reader of a stream gets every event', async (t) => {
  const { agent } = await setUp(t, () => ({ text: 'x'.repeat(3000), chunkSize: 1 }));
  const read = async (stream, limit = Infinity) => {
    let text = '';
    for await (const event of stream) {
      if (event.type === 'text') text += event.text;
      if (text.length === limit) break;
    }
    return text.length;
  };
  const stream = agent.stream('Go');
  t.same(await Promise.all([read(stream), read(stream, 5), read(stream)]), [3000, 5, 3000]);
  await t.rejects(read(stream), /its start is gone/);
});

t.test('the failure of a stream that nobody reads is not lost', async (t) => {
  const program = (use) => `import { createAgent } from 'deeploop';
    const stream = await createAgent({ model: () => Promise.reject(new Error('No key.')) }).stream('Go'); ${use}`;
  const run = (use) =>
    promisify(execFile)(process.execPath, ['--import=tsx', '--input-type=module', '-e', program(use)]);
  await t.rejects(run(''), /RunError: No key/);
  await t.resolves(run('await new Promise((go) => setTimeout(go, 100)); await stream.result.catch(() => {});'));
});
