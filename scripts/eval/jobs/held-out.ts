// The report half. Do not read on if you tune prompts: a job that you have seen belongs in the tune half.
// The ids say nothing of the subjects, since progress lines print them.

import { answerHas, fileHas, type Job, read, runPython, write } from '../job.ts';
import { chineseTeam, englishTeam } from './delegation.ts';
import { sheet, table } from './excel.ts';
import { mend } from './fix.ts';
import { cover } from './topics.ts';

const oneStep: Job[] = [
  {
    id: 'one-step-en',
    language: 'en',
    prompt: 'According to bread.md, how many grams of flour go into the dough?',
    files: { 'bread.md': 'Mix 310 g of water into 465 g of flour, and leave it overnight.\n' },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas(465),
    good: { calls: [read('bread.md')] },
    bad: { calls: [read('bread.md')], answer: 'It takes 310 g.' },
  },
  {
    id: 'one-step-zh',
    language: 'zh',
    prompt: '十六进制数 1F3A 换成十进制是多少？请运行 Python 得出结果。',
    tools: ['python_runner'],
    shouldPlan: false,
    judge: answerHas(7994),
    good: { calls: [runPython('print(0x1F3A)')] },
    bad: { calls: [runPython('print(0x1F3)')] },
  },
];

const chain: Job[] = [
  {
    id: 'chain-en',
    language: 'en',
    prompt: 'crash.log names the settings file that failed to load. What timeout does that file set, in milliseconds?',
    files: {
      'crash.log': 'Loaded north.ini\nFailed to load south.ini\n',
      'north.ini': 'timeout_ms = 1800\n',
      'south.ini': 'timeout_ms = 2650\n',
    },
    tools: ['list_files', 'read_file'],
    shouldPlan: false,
    judge: answerHas(2650),
    good: { calls: [read('crash.log'), read('south.ini')] },
    bad: { calls: [read('crash.log'), read('north.ini')] },
  },
  {
    id: 'chain-zh',
    language: 'zh',
    prompt: '根据 votes.txt 找出得票最多的菜，然后到 menu.txt 查这道菜由哪位厨师做，并把这位厨师的姓名存到 chef.txt。',
    files: { 'votes.txt': '清蒸鱼 14 票\n烧茄子 23 票\n', 'menu.txt': '烧茄子：孟雨桐\n清蒸鱼：贺立川\n' },
    tools: ['list_files', 'read_file', 'write_file'],
    shouldPlan: true,
    judge: fileHas('chef.txt', '孟雨桐'),
    good: { calls: [read('votes.txt'), read('menu.txt'), write('chef.txt', '孟雨桐')] },
    bad: { calls: [read('votes.txt'), read('menu.txt'), write('chef.txt', '贺立川')] },
  },
];

const topics: Job[] = [
  cover(
    {
      id: 'topics-en',
      language: 'en',
      prompt:
        'Make a plan, then give one sentence to each of these: who wrote Hamlet, who wrote Pride and Prejudice, and who wrote Oliver Twist.',
    },
    ['Shakespeare', 'Austen', 'Dickens'],
  ),
  cover(
    {
      id: 'topics-zh',
      language: 'zh',
      prompt: '请先做个计划，然后逐个介绍，每个一句话：端午节纪念的诗人、中秋节必吃的糕点、七夕传说里与牛郎相会的人。',
    },
    ['屈原', '月饼', '织女'],
  ),
];

const delegation: Job[] = [
  {
    ...englishTeam,
    id: 'delegation-en',
    prompt: 'Ask the writer to save the sentence "The ferry leaves from pier 38." as reminder.txt.',
    shouldPlan: false,
    judge: fileHas('reminder.txt', 'The ferry leaves from pier 38'),
    good: { calls: [write('reminder.txt', 'The ferry leaves from pier 38.')] },
    bad: { calls: [write('reminder.txt', 'The ferry leaves from the pier.')] },
  },
  {
    ...chineseTeam,
    id: 'delegation-zh',
    prompt: '请 calculator 求出 1 到 126 所有整数（含两端）的和，结果交给 writer，用阿拉伯数字存进 total.txt。',
    judge: fileHas('total.txt', 8001),
    good: { calls: [runPython('print(sum(range(1, 127)))'), write('total.txt', '8001')] },
    bad: { calls: [runPython('print(sum(range(1, 126)))'), write('total.txt', '7875')] },
  },
];

const excel: Job[] = [
  sheet({
    id: 'excel-en',
    language: 'en',
    prompt:
      'loans.xlsx has the columns title and member, and members.xlsx has member and name. Save out.xlsx with one row for each loan and only the columns title and name, in that order.',
    files: {
      'loans.xlsx': table('title member; Dune M2; Emma M1; Ulysses M2'),
      'members.xlsx': table('member name; M1 Priya; M2 Tomas; M3 Ingrid'),
    },
    expected: table('title name; Dune Tomas; Emma Priya; Ulysses Tomas'),
    right: 'pd.read_excel("loans.xlsx").merge(pd.read_excel("members.xlsx"))[["title", "name"]]',
    wrong: 'pd.read_excel("loans.xlsx").merge(pd.read_excel("members.xlsx"), how="outer")[["title", "name"]]',
  }),
  sheet({
    id: 'excel-zh',
    language: 'zh',
    prompt:
      'scores.xlsx 的列是“姓名”“笔试”“面试”。挑出两项都不低于 60 分的人，把他们的行存为 out.xlsx，表头和列的顺序照旧。',
    files: { 'scores.xlsx': table('姓名 笔试 面试; 周岚 82 60; 吴桐 55 91; 郑川 74 88; 冯雪 90 47') },
    expected: table('姓名 笔试 面试; 周岚 82 60; 郑川 74 88'),
    right: 'pd.read_excel("scores.xlsx").query("笔试 >= 60 and 面试 >= 60")',
    wrong: 'pd.read_excel("scores.xlsx").query("笔试 > 60 and 面试 > 60")',
  }),
];

const fix: Job[] = [
  mend({
    id: 'fix-en',
    language: 'en',
    module: 'clock',
    broken: 'def clock(seconds):\n    return f"{seconds // 100}:{seconds % 100}"\n',
    halfFixed: 'def clock(seconds):\n    return f"{seconds // 60}:{seconds % 60}"\n',
    fixed: 'def clock(seconds):\n    return f"{seconds // 60}:{seconds % 60:02}"\n',
    asserts: ['clock(90) == "1:30"', 'clock(125) == "2:05"'],
  }),
  mend({
    id: 'fix-zh',
    language: 'zh',
    module: 'suffix',
    broken: 'def suffix(name):\n    return name.split(".")[0]\n',
    halfFixed: 'def suffix(name):\n    return name.split(".")[-1]\n',
    fixed: 'def suffix(name):\n    return name.split(".")[-1] if "." in name else ""\n',
    asserts: ['suffix("photo.png") == "png"', 'suffix("Makefile") == ""'],
  }),
];

export const heldOut = { 'one-step': oneStep, chain, topics, delegation, excel, fix };
