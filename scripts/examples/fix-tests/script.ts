import type { Replies } from 'deeploop/testing';
import { call, planAt } from '../run.ts';

const steps = ['Run the tests', 'Read the code', 'Fix my_add.py', 'Run the tests again'];

export const script: Replies = [
  planAt(steps, 0),
  call('run_tests'),
  planAt(steps, 1),
  call('list_files'),
  call('read_file', { file_path: 'my_add.py' }),
  planAt(steps, 2),
  call('write_file', { file_path: 'my_add.py', content: 'def my_add(a, b):\n    return a + b\n' }),
  planAt(steps, 3),
  call('run_tests'),
  planAt(steps, 4),
  { text: 'my_add subtracted b from a. It now adds them.' },
];
