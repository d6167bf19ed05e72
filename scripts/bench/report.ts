import { readFileSync, writeFileSync } from 'node:fs';

/** What a section reports: Markdown for docs/performance.md, and any files that go beside it. */
export interface Report {
  text: string;
  files?: Record<string, string>;
}

export const figure = (value = Number.NaN, digits = 0): string =>
  value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const ratio = (a = Number.NaN, b = Number.NaN): string => `${figure(a / b, a / b < 10 ? 1 : 0)}×`;

/** A Markdown table that also lines up in a terminal. The first row is the heading, and the first column names. */
export function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) =>
    `| ${widths.map((width, i) => (i ? (row[i] ?? '').padStart(width) : row[i]?.padEnd(width))).join(' | ')} |`;
  const rule = widths.map((width, i) => (i ? ':'.padStart(width, '-') : '-'.repeat(width)));
  return rows.toSpliced(1, 0, rule).map(line).join('\n');
}

/** Replaces what stands between `<!-- name -->` and `<!-- /name -->` in a page. */
export function rewrite(page: string, name: string, text: string): void {
  const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const old = readFileSync(page, 'utf8');
  const [start, end] = [old.indexOf(open), old.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`${page} has no ${open} … ${close}.`);
  writeFileSync(page, `${old.slice(0, start)}${open}\n${text}\n${old.slice(end)}`);
}
