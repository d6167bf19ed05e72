// Each step needs the result of the one before.

import { answerHas, fileHas, type Job, read, write } from '../job.ts';

export const chain: Job[] = [
  {
    id: 'trail',
    language: 'en',
    prompt: 'Read start.txt and follow it from file to file until you find the code word. What is it?',
    files: {
      'start.txt': 'Next, read k4.txt.',
      'k4.txt': 'Next, read w9.txt.',
      'w9.txt': 'The code word is marzipan.',
      'b2.txt': 'Nothing is here.',
    },
    tools: ['list_files', 'read_file'],
    judge: answerHas('marzipan'),
    good: { calls: [read('start.txt'), read('k4.txt'), read('w9.txt')] },
    bad: { calls: [read('start.txt'), read('k4.txt')] },
  },
  {
    id: 'courier',
    language: 'zh',
    prompt: '先在 orders.txt 里查订单 A17 的客户编号，再在 customers.txt 里查这位客户的城市，最后把城市写入 city.txt。',
    files: { 'orders.txt': 'A16 客户 C2\nA17 客户 C5\n', 'customers.txt': 'C2 成都\nC5 厦门\n' },
    tools: ['list_files', 'read_file', 'write_file'],
    shouldPlan: true,
    judge: fileHas('city.txt', '厦门'),
    good: { calls: [read('orders.txt'), read('customers.txt'), write('city.txt', '厦门')] },
    bad: { calls: [read('orders.txt'), read('customers.txt'), write('city.txt', '成都')] },
  },
  {
    id: 'release',
    language: 'en',
    prompt:
      'Read current.txt to learn which release file is current, read that file to get its checksum, then write the checksum to checksum.txt.',
    files: { 'current.txt': 'r12.txt', 'r11.txt': 'checksum: 77c0de', 'r12.txt': 'checksum: 4be91f' },
    tools: ['list_files', 'read_file', 'write_file'],
    shouldPlan: true,
    judge: fileHas('checksum.txt', '4be91f'),
    good: { calls: [read('current.txt'), read('r12.txt'), write('checksum.txt', '4be91f')] },
    bad: { calls: [read('current.txt'), read('r12.txt')], answer: 'I wrote 4be91f to checksum.txt.' },
  },
  {
    id: 'shelf',
    language: 'zh',
    prompt: '读 index.txt，找到记录“轴承”的文件，再读那个文件。轴承的库存是多少？',
    files: { 'index.txt': '螺栓：s1.txt\n轴承：s7.txt\n', 's1.txt': '库存 905 件', 's7.txt': '库存 362 件' },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas(362),
    good: { calls: [read('index.txt'), read('s7.txt')] },
    bad: { calls: [read('index.txt'), read('s1.txt')] },
  },
];
