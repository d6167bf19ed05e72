// Starts Postgres, Temporal and two workers; takes one refund through its approval and cancels another; stops them all.

import { deepStrictEqual, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { renderTodos } from 'deeploop/progress';
import type { Replier } from 'deeploop/testing';
import { localModel, scripted } from '../model.ts';
import { attend, withCluster } from './cluster.ts';
import { script } from './script.ts';
import { answer } from './workflow.ts';

/** The scripted clerk of order 2 never gets a reply, so that there is a run to cancel in mid-call. */
const replies: Replier = (request, context) =>
  context.prompt === 'Price order 2.' ? { stall: true } : script(request, context);

const { endpoint, label, close } = await (process.argv.includes('--local') ? localModel() : scripted(replies)());
console.log(`${label}\nStarting Postgres, Temporal and two workers…`);
await withCluster(endpoint, async (cluster) => {
  await Promise.all([cluster.startWorker(), cluster.startWorker()]);

  const first = await cluster.refund(1);
  const reply = await attend(first, async ({ todos, asks }) => {
    console.log(`\nThe progress query on ${first.workflowId}:\n${renderTodos(todos)}`);
    for (const { id, tool, args } of asks) {
      console.log(`Approving ${tool} ${JSON.stringify(args)} with a signal.`);
      await first.signal(answer, id, { decision: 'approve' });
    }
  });
  console.log(`Answer: ${reply}`);

  const second = await cluster.refund(2);
  const running = () => cluster.pool.query('select id, todos from deeploop_threads where held_until > now()');
  for (let waited = 0; waited < 600 && !(await running()).rows[0]?.todos?.length; waited++) await sleep(200);
  for (const { id, todos } of (await running()).rows) console.log(`\nPostgres on ${id}:\n${renderTodos(todos)}`);
  await second.cancel();
  await second.result().catch(() => {});
  const { status } = await second.describe();
  console.log(`${second.workflowId} is ${status.name}.`);

  strictEqual(status.name, 'CANCELLED');
  deepStrictEqual((await running()).rows, []);
  deepStrictEqual((await cluster.pool.query('select order_id from refunds')).rows, [{ order_id: 1 }]);
}).finally(close);
