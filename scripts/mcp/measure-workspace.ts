// Times the file tools through a run, on a 1 GB file and a 50,000-file tree that it makes and removes.

import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { createAgent, openai } from 'deeploop';
import { shell, workspace } from 'deeploop/node';
import { withMock } from 'deeploop/testing';

const root = mkdtempSync(join(tmpdir(), 'deeploop-measure-'));
const lines = (count: number) =>
  Array.from(
    { length: count },
    (_, i) => `2026-03-01 12:00:${i % 60} INFO 订单 request ${i} served in ${i % 97} ms\n`,
  ).join('');

function gigabyte(name: string, text: string): number {
  const block = Buffer.from(text);
  const blocks = Math.ceil(1e9 / block.length);
  for (let i = 0; i < blocks; i++) appendFileSync(join(root, name), block);
  appendFileSync(join(root, name), 'needle');
  return blocks;
}

async function measure(label: string, name: string, args: object, expected: RegExp): Promise<void> {
  await withMock({ replies: [{ calls: [{ name, args }] }, { text: 'Done.' }] }, async ({ url }) => {
    const plugins = [workspace({ root }), shell({ cwd: root, approval: false })];
    const agent = createAgent({ model: openai({ model: 'scripted', baseURL: url }), plugins });
    const stall = monitorEventLoopDelay({ resolution: 1 });
    let peak = process.memoryUsage.rss();
    const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 10);
    const [start, before] = [performance.now(), process.cpuUsage()];
    stall.enable();
    const { messages } = await agent.run('Go.');
    const [wall, { user, system }] = [performance.now() - start, process.cpuUsage(before)];
    stall.disable();
    clearInterval(sampler);
    assert.match(String(messages.at(-2)?.content), expected);
    const cells = [wall, (user + system) / 1000, stall.max / 1e6, peak / 1e6].map(Math.round);
    console.log(`| ${label} | ${cells.join(' | ')} |`);
  });
}

try {
  const offset = gigabyte('big.log', lines(10_000)) * 10_000;
  gigabyte('line.json', lines(10_000).replaceAll('\n', ' '));
  for (let i = 0, text = lines(40); i < 50_000; i++) {
    const folder = join(root, 'tree', `${i % 50}`, `${i % 2500}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${i}.ts`), i === 49_999 ? 'needle' : text);
  }
  writeFileSync(join(root, 'slow.txt'), `${'a'.repeat(100)}!`);
  writeFileSync(join(root, 'edit.txt'), `${lines(20_000)}needle\n`.replaceAll('\n', '\r\n'));

  console.log('| Job | Wall, ms | CPU, ms | Longest stall, ms | Process memory, MB |\n|---|--:|--:|--:|--:|');
  await measure('List a small folder (first run)', 'list_files', {}, /big.log/);
  await measure('1 GB file: first page', 'read_file', { file_path: 'big.log' }, /More: offset/);
  await measure('1 GB file: last line', 'read_file', { file_path: 'big.log', offset }, /needle/);
  await measure('1 GB file: grep', 'grep', { path: 'big.log', pattern: 'ne+dle' }, /^big.log:\d+: needle$/);
  await measure('1 GB on one line: grep', 'grep', { path: 'line.json', pattern: 'ne+dle' }, /column=\d+.*needle$/);
  await measure('50,000 files: glob', 'glob', { path: 'tree', pattern: '**/49999.*' }, /49999.ts$/);
  await measure('50,000 files: grep', 'grep', { path: 'tree', pattern: 'ne+dle' }, /49999.ts:1: needle$/);
  await measure('`^(a+)+$`, stopped', 'grep', { path: 'slow.txt', pattern: '^(a+)+$' }, /too slow/);
  await measure(
    'Edit a 1 MB CRLF file',
    'edit_file',
    { file_path: 'edit.txt', old_string: 'needle', new_string: '' },
    /Edited/,
  );
  await measure('A command with no output', 'execute', { command: 'true' }, /Exit code 0/);
  await measure('A command with 1 GB of output', 'execute', { command: 'cat big.log' }, /needle\n\[Exit code 0/);
} finally {
  rmSync(root, { recursive: true });
}
