import { printable, renderBar, renderTodos, todoProgress } from 'deeploop/progress';
import * as fc from 'fast-check';
import t from 'tap';
import { list } from '../support.ts';

t.test('a list is drawn as a checklist and a bar', async (t) => {
  t.equal(
    renderTodos(list('x Read', 'x 修复', '> Test', 'Report')),
    '☑ Read\n☑ 修复\n▶ Test\n☐ Report\n██████████░░░░░░░░░░ 50% (2/4)',
  );
  t.equal(renderTodos([], { width: 4 }), '░░░░ 0% (0/0)');
  t.throws(() => renderBar([], { width: 0 }), /above 0/);
});

t.test('only a finished list shows a full bar', async (t) => {
  const almost = list(...Array(999).fill('x Done'), '> Last');
  t.same(todoProgress(almost), { completed: 999, total: 1000, percent: 99 });
  t.equal(renderBar(almost, { width: 4 }), '███░ 99% (999/1000)');
  t.equal(renderBar(list('x Done'), { width: 4 }), '████ 100% (1/1)');
});

t.test('an item cannot add lines or drive the terminal', async (t) => {
  const todos = list('\x1b[2J\x1b]0;title\x07One\r\n☑ Two\x9b\u202e');
  t.equal(renderTodos(todos, { width: 1 }), '☐ One ☑ Two\n░ 0% (0/1)');
});

t.test('printable keeps text and leaves no control, however sequences nest', async (t) => {
  t.equal(printable('\x1b[31m红\x1b[0m\t👩‍👩‍👧\r\nnext'), '红\t👩‍👩‍👧\nnext');
  const pieces = fc.constantFrom('\x1b', '[', ']', '2J', '\x07', '\\', '\x9b', '\x90', '\r', '\b', '\x7f', 'a');
  const clean = (parts) => !/\p{Cc}/u.test(printable(parts.join('')));
  await t.resolves(fc.assert(fc.property(fc.array(pieces), clean), { seed: 1, numRuns: 2000 }));
});
