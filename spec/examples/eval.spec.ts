import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { mockServer, withMock } from 'deeploop/testing';
import t from 'tap';
import { contenders } from '../../scripts/eval/contenders.ts';
import { jobs } from '../../scripts/eval/jobs/index.ts';
import { report } from '../../scripts/eval/report.ts';
import { signTest, standardError, wilson } from '../../scripts/eval/statistics.ts';
import { sandboxFor, toolsIn } from '../../scripts/eval/tools.ts';
import { runTrial } from '../../scripts/eval/trial.ts';
import { call } from '../support.ts';
import { endpoint, folderFor, needs, needsPython, runScript } from './run.ts';

const main = 'eval/main.ts';
const owner = jobs.find(({ id }) => id === 'owner');
const limits = { maxCalls: 3, minutes: 5, sandbox: false };
const trial = (replies, job = owner, more = {}) =>
  withMock({ replies }, ({ url }) =>
    runTrial(job, contenders.deeploop(), { baseURL: url, model: 'm', ...more }, limits),
  );

t.test('each half has every kind of job in both languages', async (t) => {
  t.equal(new Set(jobs.map(({ id }) => id)).size, 36);
  t.equal(new Set(jobs.map(({ kind, half, language }) => `${kind} ${half} ${language}`)).size, 24);
});

t.test('the statistics match known values', async (t) => {
  const rounded = (...values) => values.map((value) => Number(value.toFixed(3)));
  t.same(rounded(...wilson(0.5, 10), ...wilson(0, 12)), [0.237, 0.763, 0, 0.243]);
  t.same(rounded(signTest(9, 1), signTest(0, 5), signTest(0, 0), signTest(3, 3)), [0.021, 0.063, 1, 1]);
  t.same(rounded(standardError([2, 4, 6])), [1.155]);
});

t.test('the report compares only what all have finished, and counts jobs rather than trials', async (t) => {
  const saved = (job, contender, trial, more) => ({
    job,
    contender,
    trial,
    answer: 'x',
    calls: 2,
    seconds: 1,
    ...more,
  });
  const text = report(
    [
      ...[1, 2].map((n) => saved('owner', 'a', n, { tokens: 100, planned: n === 1 })),
      ...[1, 2].map((n) => saved('owner', 'b', n, { tokens: 400, failure: 'no', answer: n === 1 ? '' : 'x' })),
      saved('room', 'a', 1, { failure: 'no' }),
    ],
    jobs,
    ['a', 'b'],
  );
  t.match(text, '| a | 100% (21–100) | 2.0 | 100 | 1 | – | 50% (5–95) |');
  t.match(text, '| b | 0% (0–79) | 2.0 | 400 | 1 | – | – |');
  t.match(text, '| a | 2 | 0 | 0 | 100 |');
  t.match(text, '| b | 0 | 1 | 1 | – |');
  t.match(text, '| one-step | 2/2 | 0/2 |');
  t.match(text, '| b | 1 | 0 | 1.00 | 0.25× |');
});

t.test('a trial sums what the server reports, and stops at the call limit', async (t) => {
  const endless = (_, { step }) =>
    call('read_file', { file_path: `${step}` }, { usage: { inputTokens: 90, outputTokens: 10 } });
  t.match(await trial(endless), { calls: 3, tokens: 300, planned: false, error: /limit of 3/, failure: /Kestrel/ });
  t.equal((await trial([{ text: 'Kestrel', usage: false }])).tokens, undefined);
});

t.test('topics count in any reply, but not in the plan', async (t) => {
  const planets = jobs.find(({ id }) => id === 'planets');
  const plan = (content, text) => call('write_todos', { todos: [{ content, status: 'completed' }] }, { text });
  t.equal((await trial([plan('Go', 'Jupiter, Mars'), { text: 'Mercury' }], planets)).failure, undefined);
  t.match((await trial([plan('Jupiter, Mars'), { text: 'Mercury' }], planets)).failure, 'Jupiter, Mars not in');
});

t.test('an outage is no result, and does not show the key', async (t) => {
  const refusal = [{ status: 401, error: 'Bad key sk-hush-hush' }];
  await t.rejects(trial(refusal, owner, { apiKey: 'sk-hush-hush' }), /401.*Bad key \[redacted\]/);
});

t.test('the command continues where it stopped, under the same settings only', async (t) => {
  const out = folderFor(t);
  const server = await mockServer({ replies: [{ text: 'Kestrel' }, { status: 429 }, { text: 'No idea.' }] });
  t.teardown(server.close);
  const args = ['--jobs', 'owner,room', '--contenders', 'deeploop', '--out', out, '--body', '{"seed":7}'];
  const run = (...more) =>
    runScript(t, main, [...args, ...more], { ...endpoint(server), OPENAI_API_KEY: 'sk-hush-hush' });
  t.match(await run(), { status: 1, stderr: /owner, deeploop, trial 1: passed\n.*429/ });
  t.match(await run(), { status: 0, stdout: /\| one-step \| 1\/2 \|/ });
  t.match(await run('--max-calls', '5'), { status: 1, stderr: /other settings/ });
  server.verify();
  t.match(server.exchanges[0], { headers: { authorization: 'Bearer sk-hush-hush' }, request: { seed: 7 } });
  for (const name of readdirSync(out)) t.notMatch(readFileSync(`${out}/${name}`, 'utf8'), 'hush');
});

t.test('results in format 1 still open', async (t) => {
  const args = ['--report', '--contenders', 'deeploop', '--out', 'spec/examples/eval-format-1'];
  t.match(await runScript(t, main, args), { status: 0, stdout: /\| one-step \| 1\/1 \|/ });
});

t.test('the file tools stay in their folder', async (t) => {
  const [cwd, outside] = [folderFor(t), folderFor(t)];
  writeFileSync(`${outside}/private`, 'x');
  symlinkSync(`${outside}/private`, `${cwd}/link`);
  symlinkSync(`${outside}/new`, `${cwd}/dangling`);
  const { read_file, write_file } = toolsIn({ cwd });
  for (const file_path of ['link', '..', `${outside}/private`]) await t.rejects(read_file.run({ file_path }));
  await write_file.run({ file_path: 'dangling', content: 'x' });
  t.notOk(existsSync(`${outside}/new`));
});

const canSandbox = spawnSync('bwrap', [...sandboxFor(process.cwd()).slice(1), 'true']).status === 0;
const needsSandbox = canSandbox ? await needsPython('json') : needs('needs bubblewrap');

t.test('sandboxed Python writes only in its folder, and cannot reach a server of ours', needsSandbox, async (t) => {
  const [cwd, outside] = [folderFor(t), folderFor(t)];
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  const run = (code) => toolsIn({ cwd, wrapper: sandboxFor(cwd) }).python_runner.run({ code }, {});
  await t.rejects(run(`open("here", "w"); open("${outside}/there", "w")`), /Read-only/);
  t.same(readdirSync(cwd), ['here']);
  await t.rejects(run(`import socket; socket.create_connection(("127.0.0.1", ${server.address().port}))`), /refused/);
});
