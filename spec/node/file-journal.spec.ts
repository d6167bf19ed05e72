import { deepStrictEqual, rejects } from 'node:assert';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { open } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { fileJournal } from 'deeploop/node';
import { journalSpecs } from 'deeploop/testing';
import { buildSync } from 'esbuild';
import * as fc from 'fast-check';
import t from 'tap';
import { call, failure, list, plan, setUp, spy } from '../support.ts';

t.setTimeout(600_000);
const root = t.testdir();
const newFolder = () => fs.mkdtempSync(join(root, 'case-'));
const newPath = () => join(newFolder(), 'run.jsonl');
const sent = (text) => ({ type: 'sent', path: ['main'], agentId: 'a', text });
const EVENTS = ['one', '二 🙂', 'three'].map(sent);

async function append(path, events) {
  const writer = await fileJournal(path).open();
  await writer.append(events).finally(writer.close);
  return path;
}

const SOUND = fs.readFileSync(await append(newPath(), EVENTS));
const LINES = SOUND.toString().split(/(?<=\n)/);

function fileOf(contents) {
  const path = newPath();
  fs.writeFileSync(path, contents);
  return path;
}

async function isRefused(contents, message) {
  const path = fileOf(contents);
  await rejects(fileJournal(path).read(), message);
  await rejects(fileJournal(path).open(), message);
  deepStrictEqual(fs.readFileSync(path), Buffer.from(contents));
  deepStrictEqual(fs.readdirSync(join(path, '..')), ['run.jsonl']);
}

async function goesOn(contents, events) {
  const path = fileOf(contents);
  deepStrictEqual(await fileJournal(path).read(), events);
  await append(path, [sent('more')]);
  deepStrictEqual(await fileJournal(path).read(), [...events, sent('more')]);
}

for (const { name, run } of journalSpecs((id) => fileJournal(join(root, id)))) t.test(name, run);

t.test('is JSONL under a header, private to its owner, in folders made as needed', async (t) => {
  const path = await append(join(newFolder(), 'a/b/运行 1.jsonl'), EVENTS);
  t.match(fs.readFileSync(path, 'utf8').trim().split('\n').map(JSON.parse), [{ format: 1 }, ...EVENTS]);
  const modes = [path, join(path, '..'), await append(fileOf(''), EVENTS)].map((it) => fs.statSync(it).mode & 0o777);
  t.same(modes, [0o600, 0o700, 0o600]);
});

t.test('takes a relative path or a URL, and refuses what is not a file', async (t) => {
  const path = newPath();
  t.equal(fileJournal(relative('.', path)).path, path);
  t.equal(fileJournal(pathToFileURL(path)).path, path);
  for (const bad of [undefined, '', { path }]) t.throws(() => fileJournal(bad), /needs the path of a file/);
  await t.rejects(fileJournal(newFolder()).open(), /is a folder/);
  await t.rejects(fileJournal(join(fileOf(''), 'below')).open(), /not a directory|file already exists/);
});

t.test('resuming a mistyped path leaves no file behind', async (t) => {
  const { agent } = await setUp(t, []);
  const folder = newFolder();
  t.match(await failure(agent.resume({ journal: fileJournal(join(folder, 'typo')) })), { code: 'journal' });
  t.same(fs.readdirSync(folder), []);
});

t.test('a file cut at any byte keeps its whole lines and goes on', async () => {
  for (let size = 0; size <= SOUND.length; size++) {
    // A line that lacks only its line break is whole.
    const whole = SOUND.toString('latin1', 0, size + 1).split('\n').length - 1;
    await goesOn(SOUND.subarray(0, size), EVENTS.slice(0, Math.max(0, whole - 1)));
  }
  await goesOn(Buffer.concat([SOUND, Buffer.alloc(4096)]), EVENTS); // As some disks leave it after a power cut.
});

t.test('what an editor adds is harmless', async () => {
  const text = SOUND.toString();
  for (const saved of [`\ufeff${text}`, text.replaceAll('\n', '\r\n'), text.replaceAll('\n', ' \n\n'), `\n${text}`]) {
    await goesOn(saved, EVENTS);
    await goesOn(`${saved}{"type":"se`, EVENTS);
  }
  for (const blank of ['\n', '\ufeff\r\n']) await goesOn(blank, []);
});

t.test('damage is refused with its line, even if it is JSON, and the file is left alone', async () => {
  const [header, one, two, three] = LINES;
  await isRefused(header + one.replace('one', 'two') + two, /damaged at line 2/);
  await isRefused(header + one + three, /damaged at line 3/);
  await isRefused(header + two + one, /damaged at line 2/);
  await isRefused(header + one + one, /damaged at line 3/);
  await isRefused(`${header}${one}null\n`, /damaged at line 3/);
  await isRefused(`${header}${one.slice(0, 20)}\n${two}`, /damaged at line 2/);
  await isRefused(header + one + two.replace('二', '三').trim(), /damaged at line 3/);
  await isRefused(`{"format": 1, "journal": "deeploop"}\n${one}`, /was reformatted/);
  await isRefused(Buffer.concat([SOUND, SOUND]), /damaged at line 5/);
});

t.test('no change to one byte gives other events', async () => {
  const change = fc.tuple(fc.nat(SOUND.length - 1), fc.nat(255));
  const property = fc.property(change, async ([at, byte]) => {
    const journal = fileJournal(fileOf(SOUND.with(at, byte)));
    const events = await journal.read().catch(({ message }) => /damaged|not a journal|has format/.test(message));
    if (events !== true) deepStrictEqual(events, EVENTS);
  });
  const examples = [[[SOUND.length - 1, 65]], [[SOUND.length - 1, 0]]];
  await fc.assert(property, { seed: 1, numRuns: 400, examples });
});

t.test('another kind of file, or another format, is refused and left alone', async () => {
  const utf16 = Buffer.from(`\ufeff${SOUND}`, 'utf16le');
  for (const other of ['notes', 'notes\n', '{"format":1}\n', '{\n}\n', 'null', LINES[1], utf16, Buffer.alloc(3e6)]) {
    await isRefused(other, /is not a journal/);
  }
  await isRefused('{"journal":"deeploop","format":2,"more":true}\n', /has format 2, and this release reads format 1/);
});

t.test('a tool starts only once its marker is synced', async (t) => {
  const path = newPath();
  const probe = await open(fileOf(''));
  const prototype = Object.getPrototypeOf(probe);
  await probe.close();
  const { datasync } = prototype;
  let synced = '';
  t.capture(prototype, 'datasync', async function () {
    const written = fs.readFileSync(path, 'utf8');
    await datasync.call(this);
    synced = written;
  });
  const [pay] = spy('pay', () => JSON.parse(synced.trim().split('\n').at(-1)).type);
  const { agent } = await setUp(t, [call('pay'), { text: 'Paid.' }], { tools: [pay] });
  t.equal((await agent.run('Pay.', { journal: fileJournal(path) })).messages[2].content, 'tool.started');
});

t.test('carries a conversation, and an old plan does not nag a new question', async (t) => {
  const path = newPath();
  const { agent, requests } = await setUp(t, [plan('> Wait'), { text: 'Later.' }, { text: 'Later.' }, { text: '4' }]);
  await agent.run('Plan.', { journal: fileJournal(path) });
  t.match(await agent.run('2 + 2?', { journal: fileJournal(path) }), { answer: '4', todos: list('> Wait') });
  t.equal(requests[3].messages[1].content, 'Plan.');
});

t.test('every path to a file meets the same lock, even before the file exists', async (t) => {
  const path = newPath();
  const links = newFolder();
  fs.symlinkSync(relative(links, path), join(links, 'file'));
  fs.symlinkSync(join(path, '..'), join(links, 'folder'));
  const writer = await fileJournal(join(links, 'file')).open();
  for (const events of [EVENTS, EVENTS]) {
    for (const other of [path, join(links, 'file'), join(links, 'folder/run.jsonl')]) {
      await t.rejects(fileJournal(other).open(), /Another run holds/);
    }
    await writer.append(events);
  }
  await writer.close();
});

t.test('a run stops before its next tool if the file changes under it', async (t) => {
  const changes = {
    removed: (path) => fs.rmSync(path),
    replaced: (path) => fs.renameSync(fileOf(fs.readFileSync(path)), path),
    'taken over': (path) => fs.rmSync(`${path}.lock`, { recursive: true }),
    'written by a hard link'(path) {
      fs.linkSync(path, `${path}.link`);
      return append(`${path}.link`, EVENTS);
    },
  };
  for (const [name, change] of Object.entries(changes)) {
    const path = newPath();
    const [pay, paid] = spy('pay');
    const reply = async () => {
      await change(path);
      return call('pay');
    };
    const { agent } = await setUp(t, [reply], { tools: [pay] });
    const error = await failure(agent.run('Pay.', { journal: fileJournal(path) }));
    t.match(error, { code: 'journal', message: /changed, removed or taken over/ }, name);
    t.same(paid, []);
    await t.resolves(fileJournal(path).read());
  }
});

// A process that, for each path on its input, tries to hold that journal and says how it went.
const holder = join(root, 'holder.mjs');
buildSync({
  stdin: {
    contents: `
      import { createInterface } from 'node:readline';
      import { fileJournal } from './file-journal.ts';
      const writers = [];
      for await (const path of createInterface(process.stdin)) {
        console.log(await fileJournal(path).open().then((it) => writers.push(it) && 'held', (error) => error.message));
      }`,
    resolveDir: fileURLToPath(new URL('../../lib/node', import.meta.url)),
  },
  outfile: holder,
  bundle: true,
  format: 'esm',
  platform: 'node',
  external: ['ajv'],
});

function startHolder(t, wrapper = []) {
  const [command, ...args] = [...wrapper, process.execPath, holder];
  const child = spawn(command, args, { env: { PATH: process.env.PATH }, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const kill = () => {
    child.kill('SIGKILL');
    return closed;
  };
  t.teardown(kill);
  async function hold(path) {
    child.stdin.write(`${path}\n`);
    return (await lines.next()).value;
  }
  return { pid: child.pid, hold, kill };
}

const claimOn = (path) => join(`${path}.lock`, fs.readdirSync(`${path}.lock`)[0]);

t.test('a live process keeps its journal, and a killed one does not', async (t) => {
  const path = fileOf(SOUND);
  const other = startHolder(t);
  t.equal(await other.hold(path), 'held');
  await t.rejects(append(path, EVENTS), new RegExp(`Another run holds .* process ${other.pid}`));
  t.same(await fileJournal(path).read(), EVENTS);
  await other.kill();
  await append(path, EVENTS);
  t.same(fs.readdirSync(join(path, '..')), ['run.jsonl']);
});

t.test("of processes that race for a dead writer's lock, exactly one wins", async (t) => {
  const paths = Array.from({ length: 50 }, newPath);
  const [dead, ...racers] = Array.from({ length: 5 }, () => startHolder(t));
  for (const path of paths) await dead.hold(path);
  await dead.kill();
  for (const path of paths) {
    const outcomes = await Promise.all(racers.map((racer) => racer.hold(path)));
    const refusal = 'Another run holds';
    deepStrictEqual(outcomes.map((text) => text.slice(0, refusal.length)).sort(), [refusal, refusal, refusal, 'held']);
  }
});

t.test("a dead writer's pid may be reused", { skip: process.platform !== 'linux' && 'needs Linux' }, async (t) => {
  const path = newPath();
  const dead = startHolder(t);
  await dead.hold(path);
  await dead.kill();
  fs.renameSync(claimOn(path), claimOn(path).replace(`.lock/${dead.pid}.`, `.lock/${process.pid}.`));
  await t.resolves(append(path, EVENTS));
});

t.test("somebody else's file in the lock's place is never removed", async (t) => {
  const path = newPath();
  fs.mkdirSync(`${path}.lock`);
  fs.writeFileSync(`${path}.lock/notes.txt`, '');
  fs.utimesSync(claimOn(path), 0, 0);
  await t.rejects(append(path, EVENTS), /holds notes.txt/);
  t.same(fs.readdirSync(`${path}.lock`), ['notes.txt']);
});

const CONTAINER = ['unshare', '--pid', '--kill-child', '--mount-proc'];
const needsContainers = { skip: spawnSync('unshare', [...CONTAINER.slice(1), 'true']).status !== 0 && 'needs unshare' };

t.test('in containers, where each is pid 1, only a dead writer is replaced', needsContainers, async (t) => {
  const path = newPath();
  const [first, second] = [startHolder(t, CONTAINER), startHolder(t, CONTAINER)];
  t.equal(await first.hold(path), 'held');
  t.match(await second.hold(path), /Another run holds .* process 1\./);
  await first.kill();
  const nineSecondsAgo = Date.now() / 1000 - 9; // Spares the spec most of the lease.
  fs.utimesSync(claimOn(path), nineSecondsAgo, nineSecondsAgo);
  t.equal(await second.hold(path), 'held');
});

const needsRoom = { skip: !process.env.LARGE_JOURNAL && 'needs LARGE_JOURNAL=1', timeout: 300_000 };

t.test('holds more than a string can', needsRoom, async (t) => {
  const path = newPath();
  const events = Array(60).fill(sent('x'.repeat(10_000_000)));
  await append(path, events);
  t.ok(fs.statSync(path).size > 2 ** 29);
  t.equal((await fileJournal(path).read()).filter(({ text }) => text === events[0].text).length, 60);
});
