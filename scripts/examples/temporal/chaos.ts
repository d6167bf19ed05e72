// The proof: 200 refunds on three workers, while workers are killed and Postgres crashes. It fails unless every run
// ends with the right answer and every order is refunded exactly once.

import { deepStrictEqual, ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Replier, withMock } from 'deeploop/testing';
import { type Cluster, refundAll, withCluster } from './cluster.ts';
import { script } from './script.ts';

const RUNS = 200;
const AT_ONCE = 50;
const orders = Array.from({ length: RUNS }, (_, index) => index + 1);
const price = (order: number) => 1000 + order * 7;

// Each refund stays in flight for a moment, and then commits even if its worker is dead. That is the window in which a
// runtime that repeats calls pays twice.
const SLOW_REFUNDS = `
  create function linger() returns trigger language plpgsql as 'begin perform pg_sleep(0.2); return new; end';
  create trigger linger after insert on refunds for each row execute function linger()`;
const IN_FLIGHT = "select application_name from pg_stat_activity where wait_event = 'PgSleep'";

const replies: Replier = async (request, context) => ({ ...(await script(request, context)), delay: 100 });

async function prove(cluster: Cluster): Promise<void> {
  const { pool, postgres, startWorker } = cluster;
  await pool.query(SLOW_REFUNDS);
  const workers = await Promise.all([startWorker(), startWorker(), startWorker()]);
  const answers = new Map<number, string>();

  /** Resolves with a worker that is in the middle of a refund. */
  async function busyWorker() {
    while (answers.size < RUNS) {
      const { rows } = await pool.query(IN_FLIGHT);
      const worker = workers.find(({ child }) => rows.some((row) => row.application_name === `worker ${child.pid}`));
      if (worker) return worker;
      await sleep(20);
    }
    throw new Error('The runs ended before all the faults were made.');
  }

  async function sabotage(): Promise<void> {
    const replacements = [];
    for (const [index, fault] of ['kill', 'crash', 'kill', 'kill', 'crash', 'kill'].entries()) {
      while (answers.size < index * 20) await sleep(20);
      const worker = await busyWorker();
      console.log(
        `${answers.size} runs done: ${fault === 'kill' ? 'killing a worker' : 'crashing Postgres'} in mid-refund`,
      );
      if (fault === 'crash') {
        await postgres.crash();
      } else {
        await worker.stop('SIGKILL');
        replacements.push(startWorker().then((fresh) => workers.splice(workers.indexOf(worker), 1, fresh)));
      }
    }
    await Promise.all(replacements);
  }

  async function watchdog(): Promise<never> {
    let seen: number;
    do {
      seen = answers.size;
      await sleep(120_000, undefined, { ref: false });
    } while (answers.size > seen);
    const stuck = orders.filter((order) => !answers.has(order));
    throw new Error(`No run has ended for two minutes. Still open: ${stuck.join(', ')}.`);
  }

  await Promise.race([Promise.all([sabotage(), refundAll(cluster, orders, AT_ONCE, answers)]), watchdog()]);

  deepStrictEqual(
    orders.map((order) => answers.get(order)),
    orders.map((order) => `Refunded ${price(order)} cents on order ${order}.`),
  );
  deepStrictEqual(
    (await pool.query('select order_id, cents from refunds order by order_id')).rows,
    orders.map((order) => ({ order_id: order, cents: price(order) })),
  );
  const { rows } = await pool.query(`
    select count(*)::integer as unknown, count(call_id)::integer as paid
    from deeploop_events left join refunds on call_id = event->>'callId'
    where type = 'tool.finished' and event->>'content' like '%outcome is unknown%'`);
  const { unknown, paid } = rows[0];
  ok(paid > 0, 'No kill came between a refund and its result, so nothing was proved.');
  console.log(`${RUNS} runs gave the right answer, and each order was refunded once.`);
  console.log(`${unknown} refunds were cut off and reported as unknown; ${paid} of them had in fact been paid.`);
}

console.log('Scripted model over loopback HTTP.');
await withMock({ replies, keepRequests: false }, ({ url }) => withCluster({ model: 'scripted', baseURL: url }, prove));
