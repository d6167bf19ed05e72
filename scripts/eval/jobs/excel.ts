// The Excel agent's work, judged cell by cell.

import { join } from 'node:path';
import { type Rows, readWorkbook } from '../../examples/excel/workbook.ts';
import { type Job, runPython } from '../job.ts';

interface Sheet extends Pick<Job, 'id' | 'language' | 'prompt' | 'files'> {
  /** The header, then the rows in any order. */
  expected: Rows;
  /** pandas expressions: the right table, and a near miss. */
  right: string;
  wrong: string;
}

/** `table('a b; 1 -')` is a header and one row, whose second cell is blank. */
export const table = (text: string): Rows =>
  text.split('; ').map((row) => row.split(' ').map((cell) => (cell === '-' ? null : Number(cell) || cell)));

const canonical = ([header, ...rows]: Rows) => JSON.stringify([header, ...rows.toSorted()]);
const saving = (frame: string) => ({
  calls: [runPython(`import pandas as pd\n(${frame}).to_excel("out.xlsx", index=False)`)],
});

export const sheet = ({ expected, right, wrong, ...job }: Sheet): Job => ({
  ...job,
  tools: ['list_files', 'python_runner'],
  async judge({ folder }) {
    const [rows = []] = Object.values(await readWorkbook(join(folder.cwd, 'out.xlsx')));
    if (canonical(rows) !== canonical(expected)) throw new Error(`out.xlsx holds ${JSON.stringify(rows)}`);
  },
  good: saving(right),
  bad: saving(wrong),
});

export const excel: Job[] = [
  sheet({
    id: 'sales',
    language: 'en',
    prompt:
      'sales.xlsx has the columns region, units and price. Save out.xlsx with the columns region and revenue: the sum of units times price for each region.',
    files: { 'sales.xlsx': table('region units price; North 3 20; South 5 8; North 2 15') },
    expected: table('region revenue; North 90; South 40'),
    right: 'pd.read_excel("sales.xlsx").eval("revenue = units * price").groupby("region").revenue.sum().reset_index()',
    wrong: 'pd.read_excel("sales.xlsx").eval("revenue = units * price")[["region", "revenue"]]',
  }),
  sheet({
    id: 'customers',
    language: 'zh',
    prompt: 'a.xlsx 和 b.xlsx 都有“客户”和“电话”两列。合并两份名单，去掉重复的行，保存为 out.xlsx，列不变。',
    files: {
      'a.xlsx': table('客户 电话; 甲公司 1001; 乙公司 1002'),
      'b.xlsx': table('客户 电话; 乙公司 1002; 丙公司 1003'),
    },
    expected: table('客户 电话; 甲公司 1001; 乙公司 1002; 丙公司 1003'),
    right: 'pd.concat(map(pd.read_excel, ["a.xlsx", "b.xlsx"])).drop_duplicates()',
    wrong: 'pd.concat(map(pd.read_excel, ["a.xlsx", "b.xlsx"]))',
  }),
  sheet({
    id: 'clean',
    language: 'en',
    prompt:
      'orders.xlsx has the columns order and amount. Drop duplicate rows and rows with a blank cell, and save the same columns as out.xlsx.',
    files: { 'orders.xlsx': table('order amount; A1 10; A2 -; A1 10; A3 25') },
    expected: table('order amount; A1 10; A3 25'),
    right: 'pd.read_excel("orders.xlsx").drop_duplicates().dropna()',
    wrong: 'pd.read_excel("orders.xlsx").drop_duplicates()',
  }),
  sheet({
    id: 'budget',
    language: 'zh',
    prompt: 'budget.xlsx 有“部门”“项目”“预算”三列。按部门汇总预算，保存为 out.xlsx，只含“部门”和“预算”两列。',
    files: { 'budget.xlsx': table('部门 项目 预算; 研发 设备 500; 市场 展会 300; 研发 培训 120') },
    expected: table('部门 预算; 研发 620; 市场 300'),
    right: 'pd.read_excel("budget.xlsx").groupby("部门")["预算"].sum().reset_index()',
    wrong: 'pd.read_excel("budget.xlsx").groupby("部门")["预算"].mean().reset_index()',
  }),
];
