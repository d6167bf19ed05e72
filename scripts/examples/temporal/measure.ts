// Prints the tables of docs/scaling.md. A step is one model call with its tool call. Needs Linux, for CPU times.

import { strictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { openai } from 'deeploop';
import { postgresJournal } from 'deeploop/postgres';
import { withMock } from 'deeploop/testing';
import { refundAgent } from './agent.ts';
import { type Cluster, refundAll, withCluster } from './cluster.ts';
import { script } from './script.ts';

const RUNS = Number(parseArgs({ options: { runs: { type: 'string', default: '200' } } }).values.runs);
const STEPS_A_RUN = 8;
const steps = RUNS * STEPS_A_RUN;

let lastOrder = 0;
const newOrders = (length: number) => Array.from({ length }, () => ++lastOrder);
const row = (...cells: (string | number)[]) =>
  console.log(
    `| ${cells.map((cell) => (typeof cell === 'number' ? +cell.toFixed(cell < 100 ? 1 : 0) : cell)).join(' | ')} |`,
  );
const head = (...cells: string[]) => console.log(`\n| ${cells.join(' | ')} |\n${'|---'.repeat(cells.length)}|`);

/** In milliseconds, for these processes and their children, living or not. */
function cpuOf(pids: unknown[]): number {
  let total = 0;
  for (const pid of pids) {
    try {
      const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ').slice(11, 15) ?? [];
      total += ticks.reduce((sum, tick) => sum + Number(tick) * 10, 0);
      total += cpuOf(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? []);
    } catch {
      // It has just ended, and its parent has its time.
    }
  }
  return total;
}

async function storage({ pool }: Cluster, baseURL: string): Promise<void> {
  const agent = refundAgent(openai({ model: 'scripted', baseURL, apiKey: '' }), pool);
  let writes = 0;
  const counted = {
    query(text: string, values?: unknown[]) {
      if (!text.trim().startsWith('select')) writes++;
      return pool.query(text, values);
    },
  };
  const [{ start }] = (await pool.query('select pg_current_wal_insert_lsn() as start')).rows;
  for (const order of newOrders(RUNS)) {
    const journal = postgresJournal(counted, `refund-${order}/${crypto.randomUUID()}`);
    const { asks = [] } = await agent.run(`Refund order ${order}.`, { journal });
    const { usage } = await agent.resume({ journal, answers: { [`${asks[0]?.id}`]: { decision: 'approve' } } });
    strictEqual(usage.modelCalls, STEPS_A_RUN);
  }
  const sizes = `
    select count(*) as events, sum(octet_length(event::text)) as json, pg_current_wal_insert_lsn() - $1 as wal,
      pg_total_relation_size('deeploop_events') + pg_total_relation_size('deeploop_threads') as disk
    from deeploop_events`;
  const [{ events, json, disk, wal }] = (await pool.query(sizes, [start])).rows;
  head('Commits a step', 'Event rows', 'Bytes of JSON', 'Bytes on disk, with indexes', 'Bytes of WAL');
  row(...[writes, events, json, disk, wal].map((total) => total / steps));
}

async function throughput(cluster: Cluster): Promise<void> {
  head('Workers', 'Steps a second', 'Worker CPU a step, ms', 'Postgres CPU a step, ms', 'Temporal CPU a run, ms');
  const workers: unknown[] = [];
  const cpu = () => [cpuOf(workers), cpuOf([cluster.postgres.pid()]), cpuOf([cluster.temporal.pid]) * STEPS_A_RUN];
  while (workers.length < 3) {
    workers.push((await cluster.startWorker()).child.pid);
    await refundAll(cluster, newOrders(Math.ceil(RUNS / 4)), 100); // Warms it up.
    const [before, began] = [cpu(), performance.now()];
    await refundAll(cluster, newOrders(RUNS), 100);
    const seconds = (performance.now() - began) / 1000;
    row(workers.length, steps / seconds, ...cpu().map((after, index) => (after - (before[index] ?? 0)) / steps));
  }
}

console.log(`Scripted model. ${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]}, Node ${process.version}.`);
await withMock({ replies: script, keepRequests: false }, ({ url }) =>
  withCluster({ model: 'scripted', baseURL: url }, async (cluster) => {
    await storage(cluster, url);
    await throughput(cluster);
  }),
);
