import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { postgresJournal, setUpPostgres } from 'deeploop/postgres';
import { journalSpecs } from 'deeploop/testing';
import t from 'tap';
import { call, calls, delegate, failure, list, plan, results, setUp, spy } from '../support.ts';

t.test('bad arguments throw at once', async (t) => {
  const pool = { query() {} };
  t.throws(() => postgresJournal('a', pool), /needs a pg pool/);
  for (const id of [undefined, 7, '', 'a\0', '\ud83d', 'a'.repeat(501)]) {
    t.throws(() => postgresJournal(pool, id), /needs a thread id/);
  }
  t.throws(() => postgresJournal(pool, 'a', { leese: 1 }), /no option "leese"/);
  t.throws(() => postgresJournal(pool, 'a', { lease: Infinity }), /at most a day/);
});

const example = new URL('../../scripts/examples/temporal/', import.meta.url);
const isInstalled = existsSync(new URL('node_modules/pg', example)) && !spawnSync('initdb', ['--version']).error;
const skip = !isInstalled && !process.env.REQUIRE_SCALING && 'needs Postgres and pg: see .ci/scaling';

t.setTimeout(600_000);
t.test('against Postgres', { skip, timeout: 600_000 }, async (t) => {
  const { connect, startPostgres } = await import(new URL('servers.ts', example).href);
  const server = await startPostgres();
  const pool = connect(server.url);
  t.teardown(() => pool.end().then(server.stop));
  const sent = (text) => ({ type: 'sent', path: ['main'], agentId: 'a', text });

  /** A worker whose connection can be cut, as if it had died or stalled. */
  function worker() {
    const link = {
      isCut: false,
      query: (...args) => (link.isCut ? Promise.reject(new Error('Cut off.')) : pool.query(...args)),
    };
    return link;
  }

  t.test('set-up is needed once, and is safe to repeat or race', async (t) => {
    await t.rejects(postgresJournal(pool, 'a').open(), /Call `await setUpPostgres\(pool\)` first/);
    await Promise.all(Array.from({ length: 8 }, () => setUpPostgres(pool)));
    const writer = await postgresJournal(pool, 'a').open();
    await writer.append([sent('kept')]);
    await writer.close();
    await setUpPostgres(pool);
    t.same(await postgresJournal(pool, 'a').read(), [sent('kept')]);
  });

  for (const { name, run } of journalSpecs((id) => postgresJournal(pool, id, { lease: 4000 }))) t.test(name, run);

  t.test('any id is only an id', async (t) => {
    const longest = String.fromCodePoint(...Array.from({ length: 500 }, (_, n) => 0x20000 + n * 79));
    for (const id of [`O'Brien; "$1" --`, longest]) {
      const writer = await postgresJournal(pool, id).open();
      await writer.append([sent(id)]);
      await writer.close();
      t.same(await postgresJournal(pool, id).read(), [sent(id)]);
    }
  });

  t.test('a stalled worker loses its thread, and stops before it starts a tool', async (t) => {
    const stalled = worker();
    const [pay, paid] = spy('pay');
    const takeOver = async () => {
      stalled.isCut = true;
      await agent.resume({ journal: postgresJournal(pool, 'stall') });
      stalled.isCut = false;
      return call('pay', { by: 'loser' });
    };
    const { agent } = await setUp(t, [takeOver, call('pay', { by: 'winner' }), { text: 'Paid.' }], { tools: [pay] });
    const error = await failure(agent.run('Pay.', { journal: postgresJournal(stalled, 'stall', { lease: 300 }) }));
    t.match(error, { code: 'journal', message: /taken over/ });
    t.same(paid, [{ by: 'winner' }]);
    t.notMatch(JSON.stringify(await postgresJournal(pool, 'stall').read()), /loser/);
  });

  t.test('the loser can neither append first, nor release the winner', async (t) => {
    const stalled = worker();
    const loser = await postgresJournal(stalled, 'fence', { lease: 300 }).open();
    stalled.isCut = true;
    const winner = await postgresJournal(pool, 'fence').open();
    stalled.isCut = false;
    await t.rejects(loser.append([sent('loser')]), /taken over/);
    await loser.close();
    await winner.append([sent('winner')]);
    await winner.close();
    t.same(await postgresJournal(pool, 'fence').read(), [sent('winner')]);
  });

  t.test('a write whose answer is lost is stored once', async (t) => {
    let answersToLose = 0;
    async function query(...args) {
      const result = await pool.query(...args);
      if (answersToLose-- > 0) throw new Error('Connection terminated unexpectedly');
      return result;
    }
    const writer = await postgresJournal({ query }, 'lost').open();
    answersToLose = 2;
    await writer.append([sent('one'), sent('two')]);
    await writer.append([sent('three')]);
    await writer.close();
    t.same(await postgresJournal(pool, 'lost').read(), ['one', 'two', 'three'].map(sent));
  });

  t.test('a tool that finishes while Postgres is down keeps its result', async (t) => {
    let restarted: unknown;
    const [pay] = spy('pay', async () => {
      await new Promise((down) => (restarted = server.crash(() => sleep(500, down()))));
      return 'receipt';
    });
    const { agent } = await setUp(t, [call('pay'), { text: 'Paid.' }], { tools: [pay] });
    const journal = postgresJournal(pool, 'restart', { lease: 120_000 });
    await agent.run('Pay.', { journal });
    await restarted;
    t.same(results(await agent.resume({ journal })), ['receipt']);
  });

  t.test('a database that stays down fails the run before its tool', async (t) => {
    let isDown = false;
    const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
    const query = (...args) => (isDown ? Promise.reject(refused) : pool.query(...args));
    const [pay, paid] = spy('pay');
    const goDown = () => {
      isDown = true;
      return call('pay');
    };
    const { agent } = await setUp(t, [goDown], { tools: [pay] });
    const error = await failure(agent.run('Pay.', { journal: postgresJournal({ query }, 'down', { lease: 300 }) }));
    t.match(error, { code: 'journal', message: /ECONNREFUSED/ });
    t.same(paid, []);
  });

  t.test('many runs and their tools share one connection', async (t) => {
    const single = connect(server.url, { max: 1 });
    t.teardown(() => single.end());
    const [count] = spy('count', async () => (await single.query('select 7 as n')).rows[0].n);
    const replies = (_, { step, turns }) => (step ? { text: turns.at(-1).text } : call('count'));
    const { agent } = await setUp(t, replies, { tools: [count] });
    const runs = Array.from({ length: 20 }, (_, n) => agent.run('Go.', { journal: postgresJournal(single, `n${n}`) }));
    for (const { answer } of await Promise.all(runs)) t.equal(answer, '7');
  });

  t.test("the documented query gives each running thread's own todos", async (t) => {
    const docs = readFileSync(new URL('../../docs/journals.md', import.meta.url), 'utf8');
    const [, sql] = /```sql\n(select id, todos.*?)```/s.exec(docs);
    const [dashboard] = spy('dashboard', async () => (await pool.query(sql)).rows);
    const { agent } = await setUp(
      t,
      {
        Go: [
          plan('> First'),
          plan('x First', 'x 二\0'),
          calls(delegate('general-purpose', 'Child')),
          { text: 'Done.' },
        ],
        Child: [plan('x Not shown'), call('dashboard'), (_, { turns }) => ({ text: turns.at(-1).text })],
      },
      { tools: [dashboard] },
    );
    const result = await agent.run('Go.', { journal: postgresJournal(pool, 'board') });
    t.match(JSON.parse(results(result).at(-1)), { length: 1, 0: { id: 'board', todos: list('x First', 'x 二\0') } });
    t.same((await pool.query(sql)).rows, []);
  });

  t.test('a missing event or another format is refused, and deleting a thread deletes its events', async (t) => {
    const journal = postgresJournal(pool, 'spoilt');
    const writer = await journal.open();
    await writer.append([sent('one'), sent('two')]);
    await writer.close();
    await pool.query("delete from deeploop_events where thread_id = 'spoilt' and position = 2");
    await t.rejects(journal.open(), /damaged: it has 1 of 2 events/);
    await pool.query("update deeploop_threads set format = 2 where id = 'spoilt'");
    await t.rejects(journal.open(), /has format 2/);
    await pool.query("delete from deeploop_threads where id = 'spoilt'");
    t.same((await pool.query("select 1 from deeploop_events where thread_id = 'spoilt'")).rows, []);
  });

  t.test('a process reads only what is new to it, unless a row has changed', async (t) => {
    let received = 0;
    const counting = {
      async query(...args) {
        const result = await pool.query(...args);
        received += result.rows.filter(({ event }) => event).length;
        return result;
      },
    };
    async function turn(link, text) {
      const writer = await postgresJournal(link, 'warm').open();
      await writer.append([sent(text), sent('Ok')]);
      await writer.close();
      return writer.events.map((event) => event.text).join(' ');
    }
    await turn(counting, 'one');
    await turn(pool, 'two');
    await turn(counting, 'three');
    t.same([await turn(counting, 'four'), received], ['one Ok two Ok three Ok', 2]);
    await pool.query("update deeploop_events set event = $1 where thread_id = 'warm' and position = 1", [sent('XXX')]);
    t.match(await turn(counting, 'five'), /^XXX Ok two/);
  });
});
