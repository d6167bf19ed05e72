// Workbooks as plain rows, to make samples and to check results. A date cell is written as 2025-01-31T00:00:00.

import { python } from '../python.ts';

export type Rows = (string | number | null)[][];

const WRITE = `
import datetime, json, openpyxl, re, sys
is_date = lambda cell: re.fullmatch(r"[\\d-]{10}T[\\d:]{8}", str(cell))
book = openpyxl.Workbook()
for row in json.load(sys.stdin):
    book.active.append([datetime.datetime.fromisoformat(cell) if is_date(cell) else cell for cell in row])
book.save(sys.argv[1])`;

const READ = `
import json, openpyxl, sys
book = openpyxl.load_workbook(sys.argv[1], data_only=True)
print(json.dumps({sheet.title: list(sheet.values) for sheet in book}, default=lambda cell: cell.isoformat()))`;

async function run(code: string, file: string, input?: string): Promise<string> {
  const { ok, output } = await python(['-W', 'ignore', '-c', code, file], { input });
  if (!ok) throw new Error(output.split('\n').at(-1));
  return output;
}

export async function writeWorkbook(file: string, rows: Rows): Promise<void> {
  await run(WRITE, file, JSON.stringify(rows));
}

/** The rows of each sheet, by its name. */
export const readWorkbook = async (file: string): Promise<Record<string, Rows>> => JSON.parse(await run(READ, file));
