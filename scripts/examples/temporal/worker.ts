// One worker. It keeps nothing that matters, so start as many as you need, on any machine, and stop any at any time.

import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { openai } from 'deeploop';
import { activities } from './activities.ts';
import { refundAgent } from './agent.ts';
import { connect } from './servers.ts';
import { TASK_QUEUE } from './workflow.ts';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  telemetryOptions: { logging: { filter: 'ERROR', forward: {} } },
});

const { DATABASE_URL, TEMPORAL_ADDRESS, WORKFLOW_BUNDLE = '', MODEL_OPTIONS = '{}' } = process.env;
const pool = connect(DATABASE_URL, { application_name: `worker ${process.pid}` });
const connection = await NativeConnection.connect({ address: TEMPORAL_ADDRESS });
const worker = await Worker.create({
  connection,
  taskQueue: TASK_QUEUE,
  workflowBundle: { codePath: WORKFLOW_BUNDLE },
  activities: activities(refundAgent(openai(JSON.parse(MODEL_OPTIONS)), pool), pool),
  maxHeartbeatThrottleInterval: '2 seconds',
});
process.send?.('ready');
await worker.run();
await Promise.all([connection.close(), pool.end()]);
