import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { pages, snippetsOf } from '../scripts/package/snippets.ts';
import { add, call, calls, delegate, plan, setUp } from './support.ts';

const read = (path) => readFileSync(path, 'utf8');
const unindented = (text) => text.trim().replace(/^ +/gm, '');
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );

for (const page of pages()) {
  t.test(`${page} links to what exists, and quotes what is there`, async (t) => {
    const links = [
      ...read(page)
        .replace(/```.*?```/gs, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ];
    const broken = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    });
    t.same(
      broken.map(([link]) => link),
      [],
    );
    const stale = snippetsOf(page).filter(
      ({ from, code }) => from && !unindented(read(from)).includes(unindented(code)),
    );
    t.same(
      stale.map(({ name }) => name),
      [],
    );
  });
}

t.test('the API reference names every export', async (t) => {
  const reference = read('docs/api.md');
  for (const entry of ['', '/core', '/openai', '/plugins', '/progress', '/node', '/postgres', '/testing']) {
    const names = Object.keys(await import(`deeploop${entry}`));
    t.same(
      names.filter((name) => !new RegExp(`\`(await |new )?${name}\\b`).test(reference)),
      [],
      `deeploop${entry}`,
    );
  }
});

t.test('the walk-through shows the requests that its run really sends', async (t) => {
  const withId = (id, reply) => ({ calls: [{ ...reply.calls[0], id }] });
  const { agent, requests } = await setUp(
    t,
    {
      'Plan, then': [
        withId('call_1', plan('> Get the sum')),
        withId('call_2', calls(delegate('adder', 'Add 19 and 23.'))),
        withId('call_4', plan('x Get the sum')),
        { text: 'The sum is 42.' },
      ],
      'Add 19': [withId('call_3', call('add', { a: 19, b: 23 })), { text: '42' }],
    },
    {
      instructions: 'You coordinate.',
      generalPurpose: false,
      subagents: [{ name: 'adder', description: 'Does sums.', instructions: 'You add.', tools: [add], todos: false }],
    },
  );
  await agent.run('Plan, then add 19 and 23.');
  const shown = [...read('docs/how-it-works.md').matchAll(/^```json request=(\d)\n(.*?)^```/gms)];
  t.ok(shown.length >= 5);
  for (const [, n, json] of shown) {
    const [sent, block] = [requests[n - 1], JSON.parse(json)];
    const tools = sent.tools.map((tool) => tool.function.name);
    if (Array.isArray(block)) t.strictSame(block, sent.messages.slice(-block.length), `the end of request ${n}`);
    else t.strictSame(block, { ...sent, tools }, `request ${n}`);
  }
});
