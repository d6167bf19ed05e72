// What the scripted model says. Only the model is scripted: each call below really runs.

import type { Reply } from 'deeploop/testing';
import { planCall } from '../run.ts';

const STEPS = ['Read the project and run its tests', 'Have the coder fix the bug', 'Run the tests again'];

/** The plan, with this many steps behind it. */
const plan = (done: number) => planCall(STEPS, done);

const read = (file_path: string) => ({ name: 'read_file', args: { file_path } });
const runTests = { name: 'run_tests' };
const task = { subagent_type: 'coder', description: 'Make total() in cart.mjs count quantities.' };
const edit = { file_path: 'cart.mjs', old_string: 'item.price;', new_string: 'item.price * item.quantity;' };

const main: Reply[] = [
  { calls: [plan(0)] },
  { calls: [{ name: 'list_files' }] },
  { calls: [read('cart.mjs'), read('cart.test.mjs'), runTests] },
  { text: 'One test fails: four items at 250 come to 250.', calls: [plan(1), { name: 'task', args: task }] },
  { calls: [plan(2), runTests] },
  { calls: [plan(3)] },
  { text: 'total() in cart.mjs added each price once, whatever its quantity. It now multiplies the two.' },
];

const coder: Reply[] = [
  { calls: [read('cart.mjs')] },
  { calls: [{ name: 'edit_file', args: edit }] },
  { text: 'Each price is now multiplied by its quantity.' },
];

/** Slow enough to follow, when somebody is watching. */
const pace = process.stdout.isTTY ? { delay: 500, interval: 30 } : {};
const paced = (replies: Reply[]) => replies.map((reply) => ({ ...pace, ...reply }));

export const replies = { '*': paced(main), [task.description]: paced(coder) };
