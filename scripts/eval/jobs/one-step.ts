// Questions that take one call or none, and should not be planned.

import { answerHas, type Job, read, runPython } from '../job.ts';

export const oneStep: Job[] = [
  {
    id: 'port',
    language: 'en',
    prompt: 'Which port does config.json set?',
    files: { 'config.json': '{ "host": "localhost", "port": 7431 }' },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas(7431),
    good: { calls: [read('config.json')] },
    bad: { answer: 'It sets port 74310.' },
  },
  {
    id: 'product',
    language: 'zh',
    prompt: '用 Python 算出 3847 乘以 29 等于多少。',
    tools: ['python_runner'],
    shouldPlan: false,
    judge: answerHas(111563),
    good: { calls: [runPython('print(3847 * 29)')] },
    bad: { calls: [runPython('3847 * 29')] },
  },
  {
    id: 'owner',
    language: 'en',
    prompt: 'Which team does OWNERS.txt name as the owner?',
    files: { 'OWNERS.txt': 'Owner: team Kestrel\n' },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas('Kestrel'),
    good: { calls: [read('OWNERS.txt')] },
    bad: { calls: [read('OWNERS.md')] },
  },
  {
    id: 'room',
    language: 'zh',
    prompt: 'notice.txt 里写的会议室是几号？',
    files: { 'notice.txt': '周五的评审会改到 1208 号会议室。\n' },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas(1208),
    good: { calls: [read('notice.txt')] },
    bad: { answer: '会议室是 120 号。' },
  },
];
