// Models copy read_file's line numbers into what they write. A table may also start its lines with a number and a tab.

import { textOf, type View } from '../core/index.ts';

/** Some models turn the tab into spaces. */
const NUMBERED = /^ *\d+(?:\t| {2,}|$)(.*)/;

/** Throws if `text`, which is to go into a file that now holds `old`, is numbered like a page of `read_file`. */
export function refuseLineNumbers(text: string, old: string, { messages, agent }: View): void {
  if (agent.model.guided) return; // It is shown no numbers.
  const lines = text.split(/\r?\n/).filter((line) => line.trim());
  const numbered = lines.filter((line) => NUMBERED.test(line));
  if (!numbered.length) return;
  const isMost = numbered.length * 2 >= lines.length;

  const results = messages.flatMap((message) => (message.role === 'tool' ? textOf(message).split('\n') : []));
  const shown = new Set(results.map((line) => /^\d+\t(.*\S.*)/.exec(line)?.[1]?.trim()));
  const echoes = numbered.some((line) => {
    const rest = NUMBERED.exec(line)?.[1]?.trim();
    return rest && !shown.has(line.trim()) && (isMost ? shown.has(rest) : results.includes(line));
  });
  // A file with no columns does not turn into a table.
  const gainsNumbers = !!old.trim() && !/\S\t/.test(old) && /^ *\d+\t/.test(lines[0] as string);
  // A table that gains a column of ids keeps a header line.
  const hasHeader = lines[0] !== numbered[0] && lines[0]?.includes('\t');
  if ((echoes && !hasHeader) || gainsNumbers) {
    throw new Error(
      "The text starts its lines with read_file's line numbers, which are not part of the file. Nothing was written. Send it without them.",
    );
  }
}
