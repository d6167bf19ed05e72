import { deepStrictEqual, ok } from 'node:assert';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fileJournal } from 'deeploop/node';
import { mockServer } from 'deeploop/testing';
import { build } from 'esbuild';
import t from 'tap';
import { call, calls, delegate, list, ofType, plan, results } from '../support.ts';
import { work } from './crash-job.ts';

const PATIENCE = 600_000;
t.setTimeout(PATIENCE);

const folder = t.testdir();
const child = join(folder, 'child.cjs');
await build({
  stdin: {
    contents: `
      import { work } from './crash-job.ts';
      work(JSON.parse(process.argv[2])).then((it) => process.stdout.write(JSON.stringify(it), () => process.exit()));`,
    resolveDir: fileURLToPath(new URL('.', import.meta.url)),
  },
  outfile: child,
  bundle: true,
  platform: 'node',
  external: ['ajv'],
});
/** The child is too short-lived to repay optimising undici's WebAssembly parser. */
const node = ['--liftoff-only', child];

/** Runs the child to its end, and gives its result, or nothing if it was killed. */
const start = (job) =>
  new Promise((resolve, reject) => {
    execFile(process.execPath, [...node, JSON.stringify(job)], { env: {}, maxBuffer: Infinity }, (error, stdout) => {
      if (error?.signal === 'SIGKILL') resolve(undefined);
      else if (error) reject(error);
      else resolve(JSON.parse(stdout));
    });
  });

let jobs = 0;
/** A strict scripted server, and a maker of jobs on it that each have a new journal. */
async function stage(t, replies) {
  const { url, close, verify } = await mockServer({ replies, keepRequests: false });
  t.teardown(close);
  return { verify, newJob: (more = {}) => ({ url, path: join(folder, `${++jobs}.jsonl`), prompt: 'Go', ...more }) };
}

const effectsOf = ({ path }) =>
  existsSync(`${path}.effects`) ? readFileSync(`${path}.effects`, 'utf8').trim().split('\n').sort() : [];

const charge = (to) => ['charge', { to }];
const send = (to) => ['send', { to }];
/** Answers with its name and its children's answers, so the root's answer shows that each reached its parent. */
const report =
  (name) =>
  (_, { turns }) => ({ text: `${name}(${turns.filter(({ text }) => /^\w+\(/.test(text)).map(({ text }) => text)})` });

const TREE = {
  Go: [
    plan('> Delegate'),
    calls(charge('root'), delegate('lead', 'Lead'), delegate('worker', 'Ann')),
    plan('x Delegate'),
    report('root'),
  ],
  Lead: [calls(delegate('worker', 'Bob'), delegate('worker', 'Cy')), report('lead')],
  Ann: [calls(charge('ann'), send('ann')), report('ann')],
  Bob: [calls(charge('bob')), calls(send('bob')), report('bob')],
  Cy: [calls(send('cy')), report('cy')],
};
const decisions = {
  ann: { decision: 'approve' },
  bob: { decision: 'edit', args: { to: 'robert' } },
  cy: { decision: 'reject' },
};
const EFFECTS = ['charge ann', 'charge bob', 'charge root', 'send ann', 'send robert'];

/** Resumes a killed job here and checks it. Gives the number of calls whose outcome the model was told is unknown. */
async function recover(job) {
  const result = await work({ ...job, before: undefined, after: undefined });
  deepStrictEqual(result.answer, 'root(lead(bob(),cy()),ann())');
  deepStrictEqual(result.todoHistory, [list('> Delegate'), list('x Delegate')]);

  const events = await fileJournal(job.path).read();
  const finished = ofType(events, 'tool.finished');
  const ids = (items) => items.map(({ callId }) => callId).sort();
  deepStrictEqual(ids(finished), ids(ofType(events, 'reply').flatMap((reply) => reply.calls)), 'one result a call');
  deepStrictEqual(ofType(events, 'asked').length, 3, 'nobody is asked twice');

  const effects = effectsOf(job);
  const started = ofType(events, 'tool.started').filter(({ name }) => name === 'charge' || name === 'send');
  const effectOf = ({ name, args }) => `${name} ${args.to}`;
  const isUnknown = (call) => /outcome is unknown/.test(finished.find(({ callId }) => callId === call.callId).content);
  deepStrictEqual(effects, [...new Set(effects)], 'an effect happened twice');
  deepStrictEqual(started.map(effectOf).sort(), EFFECTS);
  for (const effect of effects) ok(EFFECTS.includes(effect), `${effect} was not allowed`);
  for (const call of started) ok(effects.includes(effectOf(call)) || isUnknown(call), 'an effect was lost in silence');
  ok(!existsSync(`${job.path}.lock`));
  return started.filter(isUnknown).length;
}

/** Kills a new job at its first write, another at its second, and so on until one gets through. */
async function sweep(newJob, moment, more = {}) {
  const tally = { kills: 0, unknown: 0 };
  while (true) {
    const job = newJob({ decisions, [moment]: tally.kills + 1, ...more });
    if (await start(job)) return tally;
    tally.kills++;
    tally.unknown += await recover(job).catch((cause) => {
      throw new Error(`Killed ${moment} write ${tally.kills}: ${cause.message}`, { cause });
    });
  }
}

t.test('killed just before and just after every journal write, a run resumes and repeats no effect', async (t) => {
  t.setTimeout(PATIENCE);
  const { newJob, verify } = await stage(t, TREE);
  for (const { kills, unknown } of await Promise.all([sweep(newJob, 'before'), sweep(newJob, 'after')])) {
    t.ok(kills > 25 && unknown > 0, `${kills} kills, which left ${unknown} calls of unknown outcome`);
  }
  verify();
});

t.test('the sweep does catch an effect that is repeated', async (t) => {
  const { newJob } = await stage(t, TREE);
  await t.rejects(sweep(newJob, 'before', { replayable: true }), /happened twice/);
});

t.test('a finished call does not run again when its gated sibling is approved in a new process', async (t) => {
  const { newJob } = await stage(t, { Go: [calls(charge('ann'), send('ann')), { text: 'Done.' }] });
  const job = newJob();
  const { asks } = await start(job);
  t.same(effectsOf(job), ['charge ann']);
  const result = await start({ ...job, answers: { [asks[0].id]: { decision: 'approve' } } });
  t.same(results(result), ['charge ann', 'send ann']);
  t.same(effectsOf(job), ['charge ann', 'send ann']);
});

t.test('a call that dies between its effect and its result is unknown, unless it is replayable', async (t) => {
  const { newJob } = await stage(t, { Go: [calls(charge('ann')), { text: 'Done.' }] });
  for (const [replayable, told, times] of [
    [false, /outcome is unknown/, 1],
    [true, /^charge ann$/, 2],
  ]) {
    const job = newJob({ replayable });
    t.equal(await start({ ...job, dieIn: 'charge' }), undefined);
    t.match(results(await start(job)), [told]);
    t.equal(effectsOf(job).length, times);
  }
});

t.test("two children's asks outlive the process, and each gets its own answer", async (t) => {
  const script = (to) => [calls(charge(to)), calls(send(to)), (_, { turns }) => ({ text: turns.at(-1).text })];
  const { newJob, verify } = await stage(t, {
    Go: [calls(delegate('worker', 'Ann'), delegate('worker', 'Bob')), { text: 'Done.' }],
    Ann: script('ann'),
    Bob: script('bob'),
  });
  const job = newJob();
  const { asks } = await start(job);
  t.match(asks, [
    { path: ['main', 'worker'], args: { to: 'ann' } },
    { path: ['main', 'worker'], args: { to: 'bob' } },
  ]);
  t.same((await start(job)).asks, asks, 'with no answers, the same asks stay open');
  const answers = { [asks[0].id]: { decision: 'approve' }, [asks[1].id]: { decision: 'reject', message: 'Not Bob.' } };
  t.match(results(await start({ ...job, answers })), [/^send ann$/, /rejected.*Not Bob/]);
  t.same(effectsOf(job), ['charge ann', 'charge bob', 'send ann']);
  verify();
});

t.test('a run in slices of two steps, each a new process, has the history of an unbroken one', async (t) => {
  const step = (id, [name, args] = charge(id)) => ({ calls: [{ id, name, args }] });
  const { newJob } = await stage(t, {
    Go: [step('a'), step('b'), step('c', delegate('worker', 'Ann')), step('d'), step('e'), { text: 'Done.' }],
    Ann: [step('f'), step('g'), step('h'), { text: 'Ann is done.' }],
  });
  const [whole, sliced] = [newJob(), newJob({ slice: 2 })];
  const expected = await start(whole);
  const slices = [];
  while (slices.at(-1)?.status !== 'done' && slices.length < 10) slices.push(await start(sliced));
  t.same(
    slices.map(({ usage }) => usage.modelCalls),
    [2, 4, 6, 8, 10],
  );
  t.same(slices.at(-1).messages, expected.messages);
  t.same(slices.at(-1).usage, expected.usage);
  t.same(effectsOf(sliced), effectsOf(whole));
});

t.test('the file grows in step with the run, and holds each result once, however often it is resumed', async (t) => {
  const { newJob } = await stage(t, (_, { prompt, step }) =>
    step < Number(prompt) ? call('charge', { to: step }) : { text: 'Done.' },
  );
  for (const steps of [100, 200]) {
    const job = newJob({ prompt: `${steps}`, resultSize: 10_000, slice: 60 });
    while ((await start(job)).status !== 'done');
    const perStep = statSync(job.path).size / steps;
    t.ok(perStep > 10_000 && perStep < 11_000, `${perStep} bytes a step at ${steps} steps`);
  }
});
