// Asking the person at the terminal about a call.

import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Ask } from '../core/index.ts';

/** Spells out what a terminal would obey or not show. In JSON, the result is the same JSON. */
export const escaped = (text: string): string =>
  text.replace(/(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) =>
    hidden.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );

/** Nothing is cut or dropped here: what a person approves must be what runs. */
export function describeAsk({ path, tool, args }: Ask): string {
  const lines = Object.entries(args).flatMap(([name, value]) =>
    `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`.split('\n'),
  );
  const heading = `${path.at(-1)} wants to call ${tool}`;
  // The count gives away an argument whose start has scrolled out of sight.
  const footing = lines.length > 10 ? [`(${lines.length} lines)`] : [];
  return escaped([heading, ...lines.map((line) => `  │ ${line}`), ...footing].join('\n'));
}

/** Resolves with nothing if the person leaves instead, by Ctrl-C or Ctrl-D. */
export async function askPerson(ask: Ask, signal: AbortSignal, interrupt: () => void): Promise<Answer | undefined> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr, signal, prompt: '' });
  const closed = new AbortController();
  prompt.on('SIGINT', interrupt).on('close', () => closed.abort());
  try {
    // Lines typed before the question was on screen are no answer to it, and nobody hears them yet.
    await sleep(100, undefined, closed);
    prompt.write(null, { ctrl: true, name: 'u' });
    process.stderr.write(`\n${describeAsk(ask)}\n`);
    let reply = '';
    while (!reply) reply = (await prompt.question('Allow it? y, n, or what to do instead: ', closed)).trim();
    if (/^(y|yes)$/i.test(reply)) return { decision: 'approve' };
    return /^(n|no)$/i.test(reply) ? { decision: 'reject' } : { decision: 'reject', message: reply };
  } catch (error) {
    if (!closed.signal.aborted) throw error;
  } finally {
    prompt.close();
  }
}
