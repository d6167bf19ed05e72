import { parseJson } from '../core/index.ts';
import { withLf, withoutBom } from './text.ts';

/**
 * Splits a Markdown file at its YAML front matter, and reads each top-level value as one line of text. Where YAML
 * would refuse what authors commonly write, such as a colon in a plain value, this reads what they meant.
 */
export function frontMatter(file: string): { fields: Map<string, string>; body: string } {
  const lines = withLf(withoutBom(file)).trimStart().split('\n');
  if (lines[0]?.trimEnd() !== '---') throw new Error('It does not start with front matter between --- lines.');
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---');
  if (end < 0) throw new Error('Its front matter has no closing --- line.');

  const values = new Map<string, string[]>();
  let current: string[] = [];
  for (const line of lines.slice(1, end)) {
    const [, key, value = ''] = /^["']?([\w-]+)["']?[ \t]*:(.*)/s.exec(line) ?? [];
    if (key) {
      current = [value];
      values.set(key, current);
    } else if (!line.startsWith('#')) current.push(line);
  }
  const fields = new Map([...values].map(([key, parts]) => [key, scalar(parts).replace(/\s+/g, ' ').trim()]));
  return {
    fields,
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
  };
}

function scalar(parts: string[]): string {
  if (/^\s*[|>][\d+-]*\s*(#|$)/.test(parts[0] ?? '')) return parts.slice(1).join(' ');
  const text = parts
    .map((part) => part.trim())
    .join(' ')
    .trim();
  const [, double, single] = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')\s*(?:#|$)/s.exec(text) ?? [];
  if (double !== undefined) return (parseJson(`"${double}"`) as string | undefined) ?? double;
  return single?.replaceAll("''", "'") ?? parts.map((part) => part.replace(/\s#(\s.*|$)/s, '')).join(' ');
}
