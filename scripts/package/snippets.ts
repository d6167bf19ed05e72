import { readdirSync, readFileSync } from 'node:fs';

export interface Snippet {
  /** The page and line, as in `api-12`. */
  name: string;
  code: string;
  /** The file that it quotes. Without one, it is a whole program. */
  from?: string;
}

export const pages = (): string[] => [
  'README.md',
  ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? [`docs/${file}`] : [])),
];

/** A page's TypeScript blocks. */
export function snippetsOf(page: string): Snippet[] {
  const text = readFileSync(page, 'utf8');
  return [...text.matchAll(/^```ts(?: from=(\S+))?\n(.*?)^```/gms)].map(({ 1: from, 2: code = '', index }) => ({
    name: `${page.replace(/^docs\/|\.md$/g, '')}-${text.slice(0, index).split('\n').length}`,
    code,
    from,
  }));
}
