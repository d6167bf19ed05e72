// Two ready-made jobs, each with a sample and the Python that the scripted model writes for it.

import { writeFile } from 'node:fs/promises';
import type { Replier } from 'deeploop/testing';
import { call, planAt } from '../run.ts';
import { writeWorkbook } from './workbook.ts';

interface Job {
  request: string;
  sampleName: string;
  writeSample(file: string): Promise<void>;
  /** The input's name is in `source`. */
  code: string;
}

export const jobs: Record<string, Job> = {
  sales: {
    request:
      'Clean this sales table: make its dates real dates, and drop duplicates and rows with no date or amount. ' +
      'Save it as report.xlsx, with a second sheet of monthly totals and their chart.',
    sampleName: '销售记录.xlsx',
    writeSample: (file) =>
      writeWorkbook(file, [
        ['订单', '日期', '客户', '金额'],
        ['A-101', '2025-01-06T00:00:00', '青禾茶业', 1200],
        ['A-102', '2025/1/21', 'Müller GmbH', 349.5],
        ['A-102', '2025-01-21', 'Müller GmbH ', 349.5],
        [],
        ['A-103', '2025年2月3日', '远山书店', '¥2,480.00'],
        ['A-104', '2025-02-17T00:00:00', '青禾茶业', null],
        ['A-105', '2025.02.26', null, 90],
        ['A-106', null, '远山书店', 410],
        ['A-107', '2025-03-14T00:00:00', 'Müller GmbH', 1875.25],
      ]),
    code: `import matplotlib.pyplot as plt
from tables import dates, numbers, read_table, write_workbook

sales = read_table(source)

def column(*names):
    found = [name for name in sales if str(name).lower() in names]
    if len(found) != 1:
        raise SystemExit(f"One column must be named {' or '.join(names)}. The columns are {list(sales)}.")
    return found[0]

date, amount = column("日期", "date"), column("金额", "amount")
sales[date], sales[amount] = dates(sales[date]), numbers(sales[amount])
unique = sales.drop_duplicates()
clean = unique.dropna(subset=[date, amount])
if clean.empty:
    raise SystemExit("No row has both a date and an amount.")
monthly = clean.groupby(clean[date].dt.strftime("%Y-%m"))[amount].sum().reset_index()
monthly.columns = ["Month", "Total"]

monthly.plot.bar(x="Month", y="Total", title="Sales by month", legend=False, rot=45, figsize=(6, 3.5))
plt.savefig("monthly.png", bbox_inches="tight")
write_workbook("report.xlsx", {"Clean": clean, "Monthly": monthly}, {"Monthly": "monthly.png"})
print(f"Wrote report.xlsx. Rows kept: {len(clean)}. Duplicates: {len(sales) - len(unique)}. With no date or amount: {len(unique) - len(clean)}.")
print(monthly.to_string(index=False))`,
  },

  'first-column': {
    request: 'Copy the first column of this table to first_column.csv.',
    sampleName: '问题.csv',
    writeSample: (file) =>
      writeFile(
        file,
        '\uFEFF问题,分类,票数\r\n如何重置密码？,账户,12\r\n"Shipping, and returns",订单,7\r\n007,其他,3\r\n"What is ""Plus""?",会员,5\r\n',
      ),
    code: `from tables import read_table

first = read_table(source).iloc[:, :1]
first.to_csv("first_column.csv", index=False, encoding="utf-8-sig")  # Excel needs the BOM
print(f"Wrote first_column.csv. Column: {first.columns[0]}. Rows: {len(first)}.")`,
  },
};

const STEPS = ['Look at the folder', 'Have CodeAgent do the work'];

/** Plays both agents. Each answers with what its tool returned, so the words are never better than the work. */
export const script: Replier = (request, { prompt, step, turns }) => {
  if (request.tools?.some((tool) => tool.function?.name === 'python_runner')) {
    const { code } = Object.values(jobs).find((job) => prompt.startsWith(job.request)) ?? {};
    const source = JSON.stringify(prompt.split('\nFile: ')[1]);
    const fenced = `\`\`\`python\nsource = ${source}\n${code}\n\`\`\``;
    const output = turns.at(-1)?.text ?? '';
    // The last line of a traceback names the cause.
    return step ? { text: output.replace(/Traceback.*\n/s, '') } : call('python_runner', { code: fenced });
  }
  const report = turns.filter(({ role }) => role === 'tool')[3]?.text ?? '';
  const replies = [
    planAt(STEPS, 0),
    call('list_files'),
    planAt(STEPS, 1),
    call('task', { subagent_type: 'CodeAgent', description: prompt }),
    planAt(STEPS, report.startsWith('Error') ? 1 : 2),
  ];
  return replies[step] ?? { text: report };
};
