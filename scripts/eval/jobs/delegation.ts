// Only the sub-agents have tools, so each must be told all that it needs.

import { answerHas, fileHas, type Job, read, runPython, write } from '../job.ts';

const team = (reader: string, writer: string, calculator: string): Job['subagents'] => [
  { name: 'reader', description: reader, tools: ['list_files', 'read_file'] },
  { name: 'writer', description: writer, tools: ['write_file'] },
  { name: 'calculator', description: calculator, tools: ['python_runner'] },
];
export const englishTeam = {
  language: 'en',
  subagents: team('Reads files.', 'Writes files.', 'Calculates with Python.'),
} as const;
export const chineseTeam = { language: 'zh', subagents: team('读取文件。', '写入文件。', '用 Python 计算。') } as const;

export const delegation: Job[] = [
  {
    ...englishTeam,
    id: 'deadline',
    prompt: 'Have the reader read contract.txt, and tell me in how many days payment is due.',
    files: { 'contract.txt': 'Payment is due in 47 days.' },
    shouldPlan: false,
    judge: answerHas(47),
    good: { calls: [read('contract.txt')] },
    bad: { calls: [read('contract.txt')], answer: 'The reader has read it.' },
  },
  {
    ...chineseTeam,
    id: 'copy',
    prompt: '让 reader 读出 ticket.txt 里的工单号，再让 writer 把它写入 done.txt。',
    files: { 'ticket.txt': '工单号：58213' },
    judge: fileHas('done.txt', 58213),
    good: { calls: [read('ticket.txt'), write('done.txt', '58213')] },
    bad: { calls: [read('ticket.txt'), write('done.txt', '工单号')] },
  },
  {
    ...englishTeam,
    id: 'crates',
    prompt: 'Have the reader get the number of crates from stock.txt, then have the calculator multiply it by 144.',
    files: { 'stock.txt': 'crates: 683' },
    judge: answerHas(98352),
    good: { calls: [read('stock.txt'), runPython('print(f"{683 * 144:,}")')] },
    bad: { calls: [read('stock.txt'), runPython('print(683 + 144)')] },
  },
  {
    ...chineseTeam,
    id: 'extension',
    prompt: '让 reader 读取 contacts.txt，然后告诉我前台的分机号。',
    files: { 'contacts.txt': '前台分机号：6159' },
    shouldPlan: false,
    judge: answerHas(6159),
    good: { calls: [read('contacts.txt')] },
    bad: { calls: [read('前台.txt')] },
  },
];
