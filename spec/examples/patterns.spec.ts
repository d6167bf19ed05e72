import t from 'tap';
import { planAndExecute } from '../../scripts/examples/plan-and-execute.ts';
import { supervisor } from '../../scripts/examples/supervisor.ts';
import { add, call, calls, delegate, scripted, toolNames } from '../support.ts';

t.test('a supervisor can only delegate, and nobody plans', async (t) => {
  const { model, requests } = await scripted(t, [
    calls(delegate('adder', 'Add 2 and 3')),
    call('add', { a: 2, b: 3 }),
    { text: '5' },
    { text: 'It is 5.' },
  ]);
  const { answer } = await supervisor([{ name: 'adder', description: 'Adds.', tools: [add] }], { model }).run('2 + 3?');
  t.equal(answer, 'It is 5.');
  t.same(toolNames(requests[0]), ['task']);
  t.notOk(toolNames(requests[1]).includes('write_todos'));
});

t.test('plan-and-execute follows the revised plan, and passes results on', async (t) => {
  const { model, requests } = await scripted(t, [
    { text: '{"steps":["Add 2 and 3","Add 1"]}' },
    call('add', { a: 2, b: 3 }),
    { text: '5' },
    { text: '{"steps":[]}' },
    { text: '{"steps":["Double it"]}' },
    { text: '10' },
    { text: '{"answer":"Ten."}' },
  ]);
  t.equal(await planAndExecute({ model, tools: [add] })('Sum, then more'), 'Ten.');
  t.equal(
    requests[5].messages[1].content,
    'Sum, then more\n\n{"done":[{"step":"Add 2 and 3","result":"5"}],"next":"Double it"}',
  );
});
