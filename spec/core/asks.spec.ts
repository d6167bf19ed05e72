import { randomUUID } from 'node:crypto';
import { memoryJournal } from 'deeploop';
import { approval } from 'deeploop/plugins';
import t from 'tap';
import { z } from 'zod';
import { call, calls, delegate, failure, results, setUp, spy } from '../support.ts';

const APPROVE = { decision: 'approve' };
const gate = approval({ tools: ['pay'] });
const large = approval({ tools: ({ args }) => args.cents > 1000 });
const changing = (change) => ({ wrapTool: (call, next) => next({ ...call, args: { ...call.args, ...change() } }) });

/** Runs one call of `pay`, giving each ask the next answer, from a journal that has been through JSON. */
async function pay(t, { parameters, args = {}, plugins = [gate], answers = [], run }) {
  const [tool, paid] = spy('pay', run, { parameters });
  const { agent } = await setUp(t, [call('pay', args), { text: 'Paid.' }], { tools: [tool], plugins });
  const shown = [];
  let result = await agent.run('Pay.');
  while (result.status === 'paused' && shown.length < 5) {
    const [{ id, args }] = result.asks;
    const answer = answers[shown.push(args) - 1]?.(args) ?? APPROVE;
    const journal = memoryJournal(JSON.parse(JSON.stringify(result.journal)));
    result = await agent.resume({ journal, answers: { [id]: answer } });
  }
  return { shown, paid, result };
}
const edit = (change) => (shown) => ({ decision: 'edit', args: { ...shown, ...change } });

const transfer = z.object({ to: z.string().transform((to) => to.split(',')), cents: z.number().default(90000) });

t.test('a predicate and a person see what the schema made', async (t) => {
  const { shown, paid } = await pay(t, { parameters: transfer, args: { to: 'a,b' }, plugins: [large] });
  t.strictSame([shown, paid], Array(2).fill([{ to: ['a', 'b'], cents: 90000 }]));
});

t.test('a value that the schema makes anew each time stays as it was shown', async (t) => {
  const cents = z.number();
  for (const parameters of [
    z.object({ cents, reference: z.string().default(() => randomUUID()) }),
    z.object({ cents }).transform((args) => ({ ...args, reference: randomUUID() })),
    z.object({ cents }).transform((args) => ({ ...args, reference: new Date(Math.random() * 1e12) })),
    z.object({ cents }).transform((args) => ({ ...args, reference: new URL(`urn:${randomUUID()}`) })),
    z.object({ cents, reference: z.array(z.number()).default(() => [Math.random()]) }),
  ]) {
    for (const setting of [
      {},
      { answers: [edit({ cents: 7 })] },
      { plugins: [changing(() => ({ cents: 7 })), gate] },
    ]) {
      const { shown, paid } = await pay(t, { parameters, args: { cents: 5 }, ...setting });
      t.equal(shown.length, 1);
      t.same(JSON.parse(JSON.stringify(paid)), [{ ...shown[0], cents: Object.keys(setting).length ? 7 : 5 }]);
      t.equal(paid[0].reference.constructor, parameters.parse({ cents: 5 }).reference.constructor);
    }
  }
});

t.test('arguments that change after an answer are asked about again', async (t) => {
  const amounts = [5];
  const outer = await pay(t, { plugins: [changing(() => ({ cents: amounts.pop() ?? 5000 })), gate] });
  t.same([outer.shown, outer.paid], [[{ cents: 5 }, { cents: 5000 }], [{ cents: 5000 }]]);

  const inPlace = { wrapTool: (call, next) => next(Object.assign(call.args, { cents: 5000 }) && call) };
  const own = { wrapTool: (call, next, ctx) => (ctx.answer ? next(call) : ctx.pause()) };
  for (const inner of [changing(() => ({ cents: 5000 })), inPlace]) {
    for (const [asker, shown] of [
      [gate, [5, 5000]],
      [own, [5, 5000]],
      [large, [5000]],
    ]) {
      const seen = await pay(t, { args: { cents: 5 }, plugins: [asker, inner] });
      t.same([seen.shown.map(({ cents }) => cents), seen.paid], [shown, [{ cents: 5000 }]]);
    }
  }
});

t.test('an edit runs unasked only if the schema adds no surprise', async (t) => {
  const args = { to: 'a,b', cents: 5 };
  const kept = await pay(t, { parameters: transfer, args, answers: [edit({ cents: 7 })] });
  t.same([kept.shown.length, kept.paid], [1, [{ to: ['a', 'b'], cents: 7 }]]);
  const asInput = await pay(t, { parameters: transfer, args, answers: [edit({ to: 'c' })] });
  t.same([asInput.shown.length, asInput.paid], [1, [{ to: ['c'], cents: 5 }]]);
  const defaulted = await pay(t, { parameters: transfer, args, answers: [edit({ cents: undefined })] });
  t.match(defaulted.shown, [{ cents: 5 }, { cents: 90000 }]);
  t.equal(
    (await pay(t, { parameters: transfer, args, answers: [edit({ cent: 7 })] })).shown.length,
    2,
    'a misspelt key',
  );
  const coerced = z.object({ now: z.coerce.boolean() });
  t.same(
    (await pay(t, { parameters: coerced, args: { now: true }, answers: [edit({ now: 'false' })] })).shown.length,
    2,
  );
  const parameters = z.object({ cents: z.number().transform((dollars) => dollars * 100) });
  const scaled = await pay(t, { parameters, args: { cents: 5 }, answers: [edit({ cents: 700 })] });
  t.same(scaled.shown, [{ cents: 500 }, { cents: 70000 }]);
});

t.test('each asker gets its own answer', async (t) => {
  const run = (_, ctx) => (ctx.answer ? 'Sure.' : ctx.pause());
  const { shown, result } = await pay(t, { args: { cents: 5000 }, plugins: [gate, large], run });
  t.same([shown.length, results(result)], [3, ['Sure.']]);
  const refused = await pay(t, { run, answers: [undefined, () => ({ decision: 'reject' })] });
  t.match(results(refused.result), [/rejected/]);
});

t.test('an invalid edit is refused to the caller, and its ask stays open, also in a sub-agent', async (t) => {
  const [tool, paid] = spy('pay', undefined, { parameters: z.object({ cents: z.number() }) });
  const { agent, requests } = await setUp(
    t,
    { Go: [calls(delegate('clerk', 'Job')), { text: 'Ok' }], Job: [call('pay', { cents: 5 }), { text: 'Paid' }] },
    { subagents: [{ name: 'clerk', description: 'Pays.', tools: [tool] }], plugins: [gate] },
  );
  const { journal, asks } = await agent.run('Go');
  const answer = (args) => agent.resume({ journal, answers: { [asks[0].id]: { decision: 'edit', args } } });
  t.match(await failure(answer({ cents: 'many' })), { code: 'config', message: /cents.*still open/ });
  t.same([(await agent.resume({ journal })).asks, requests.length], [asks, 2]);
  t.same([(await answer({ cents: 7 })).answer, paid], ['Ok', [{ cents: 7 }]]);
});

t.test('an instance with private fields is shown by its getters', async (t) => {
  class Money {
    #cents;
    constructor(cents) {
      this.#cents = cents;
    }
    get cents() {
      return this.#cents;
    }
  }
  const parameters = z.object({
    sum: z
      .number()
      .default(900)
      .transform((dollars) => new Money(dollars * 100)),
  });
  const { shown, paid } = await pay(t, {
    parameters,
    plugins: [approval({ tools: ({ args }) => args.sum.cents > 1000 })],
  });
  t.same([shown, paid[0].sum instanceof Money], [[{ sum: { cents: 90000 } }], true]);
});
