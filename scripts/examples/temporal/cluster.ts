// Everything on one machine: the two servers, a pool of workers and a client.

import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection, type WorkflowHandle } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import type { OpenAIOptions } from 'deeploop';
import { setUpPostgres } from 'deeploop/postgres';
import { SHOP } from './agent.ts';
import { connect, launch, startPostgres, startTemporal } from './servers.ts';
import { type agentRun, answer, type Progress, progress, TASK_QUEUE } from './workflow.ts';

const here = (file: string) => fileURLToPath(new URL(file, import.meta.url));

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** The workers call `endpoint`, which needs no key. All that is started is stopped when `work` settles. */
export async function withCluster(endpoint: OpenAIOptions, work: (cluster: Cluster) => Promise<void>) {
  const undo: (() => unknown)[] = [];
  const stopAll = async () => {
    while (undo.length) await undo.pop()?.();
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopAll().finally(() => process.exit(130)));
  await startCluster(endpoint, undo).then(work).finally(stopAll);
}

async function startCluster(endpoint: OpenAIOptions, undo: (() => unknown)[]) {
  const postgres = await startPostgres();
  const pool = connect(postgres.url);
  undo.push(postgres.stop, () => pool.end());
  await setUpPostgres(pool);
  await pool.query(SHOP);

  const temporal = await startTemporal();
  undo.push(temporal.stop);
  const connection = await Connection.connect({ address: temporal.address });
  undo.push(() => connection.close());
  const client = new Client({ connection });

  const folder = mkdtempSync(join(tmpdir(), 'deeploop-temporal-'));
  undo.push(() => rmSync(folder, { recursive: true }));
  const WORKFLOW_BUNDLE = join(folder, 'workflow.js');
  const { code } = await bundleWorkflowCode({ workflowsPath: here('workflow.ts'), logger: new DefaultLogger('ERROR') });
  writeFileSync(WORKFLOW_BUNDLE, code);
  const env = {
    ...process.env,
    MODEL_OPTIONS: JSON.stringify(endpoint),
    OPENAI_API_KEY: '',
    DATABASE_URL: postgres.url,
    TEMPORAL_ADDRESS: temporal.address,
    WORKFLOW_BUNDLE,
  };

  return {
    postgres,
    temporal,
    pool,

    async startWorker() {
      const worker = await launch(process.execPath, ['--import=tsx', here('worker.ts')], {
        cwd: here('../../..'),
        env,
        stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      });
      undo.push(() => worker.stop('SIGKILL'));
      await Promise.race([once(worker.child, 'message'), once(worker.child, 'exit')]);
      if (!worker.isRunning()) throw new Error('A worker did not start.');
      return worker;
    },

    refund: (order: number) =>
      client.workflow.start<typeof agentRun>('agentRun', {
        taskQueue: TASK_QUEUE,
        workflowId: `refund-${order}`,
        args: [`Refund order ${order}.`],
      }),
  };
}

/** Shows `onAsks` the run's progress whenever it waits for a person, and gives its answer. */
export async function attend(run: WorkflowHandle, onAsks: (state: Progress) => Promise<unknown>): Promise<string> {
  const result = run.result();
  const ended = result.then(
    () => true,
    () => true,
  );
  while (!(await Promise.race([ended, sleep(1000)]))) {
    const state = await run.query(progress).catch(() => undefined); // A query fails if its worker dies.
    if (state?.asks.length) await onAsks(state);
  }
  return result;
}

/** Refunds these orders, so many at a time, and approves every ask. Each answer is put in `answers` as it comes. */
export async function refundAll(
  cluster: Cluster,
  orders: number[],
  atOnce: number,
  answers = new Map<number, string>(),
) {
  const waiting = orders.values();
  async function customer(): Promise<void> {
    for (const order of waiting) {
      const run = await cluster.refund(order);
      const approve = ({ asks }: Progress) => Promise.all(asks.map(({ id }) => run.signal(answer, id, APPROVE)));
      answers.set(order, await attend(run, approve));
    }
  }
  await Promise.all(Array.from({ length: atOnce }, customer));
}

const APPROVE = { decision: 'approve' } as const;
