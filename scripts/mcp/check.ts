// Runs mcp() on both lines of the official client, against the official servers and a faulty one. The model is scripted.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client as ClientV2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as StdioV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { type AgentEvent, type AgentOptions, createAgent, openai } from 'deeploop';
import { workspace } from 'deeploop/node';
import { mcp } from 'deeploop/plugins';
import { withMock } from 'deeploop/testing';

const pathOf = (specifier: string) => fileURLToPath(import.meta.resolve(specifier));
const FILESYSTEM = pathOf('@modelcontextprotocol/server-filesystem/dist/index.js');
const EVERYTHING = pathOf('@modelcontextprotocol/server-everything/dist/index.js');

async function connect(t: TestContext, version: string, ...args: string[]) {
  const info = { name: 'check', version: '1' };
  const server = { command: process.execPath, args, stderr: 'ignore' as const };
  const client = version === 'v1' ? new ClientV1(info) : new ClientV2(info);
  t.after(() => client.close());
  if (client instanceof ClientV1) await client.connect(new StdioV1(server));
  else await client.connect(new StdioV2(server));
  return client;
}

function scratch(t: TestContext): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'deeploop-mcp-')));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Makes each call in a turn of its own, and checks its result. Gives the run's warnings. */
async function expect(options: Partial<AgentOptions>, steps: [name: string, args: object, result: RegExp][]) {
  const replies = [...steps.map(([name, args]) => ({ calls: [{ name, args }] })), { text: 'Done.' }];
  const events: AgentEvent[] = [];
  await withMock({ replies }, ({ url }) => {
    const agent = createAgent({ model: openai({ model: 'scripted', baseURL: url }), ...options });
    return agent.run('Go.', { onEvent: (event) => void events.push(event) });
  });
  const results = events.flatMap((event) => (event.type === 'tool.finished' ? [event.content] : []));
  for (const [index, [, , expected]] of steps.entries()) assert.match(results[index] ?? '', expected);
  return events.flatMap((event) => (event.type === 'warning' ? [event.message] : []));
}

for (const version of ['v2', 'v1']) {
  test(`${version}: the filesystem server, beside workspace()`, async (t) => {
    const root = scratch(t);
    const [path, image] = [join(root, '笔记.txt'), join(root, 'a.png')];
    writeFileSync(image, Buffer.alloc(1_000_000));
    const client = await connect(t, version, FILESYSTEM, root);
    const files = await mcp(client, { prefix: 'fs_' });
    assert.equal(files.tools?.length, (await client.listTools()).tools.length);
    await expect({ plugins: [files, workspace({ root })] }, [
      ['fs_write_file', { path, content: '你好' }, /^Successfully/],
      ['fs_edit_file', { path, edits: [{ oldText: '你', newText: '很' }] }, /\+很好/],
      ['fs_read_text_file', { path }, /^很好$/],
      ['fs_read_text_file', { path: join(root, 'missing') }, /^Error: .*ENOENT/],
      ['fs_read_text_file', {}, /^Error: .*required property 'path'/],
      ['fs_read_media_file', { path: image }, /^\[image: image\/png, 1000000 bytes, not shown\]$/],
    ]);
    assert.equal(readFileSync(path, 'utf8'), '很好');
  });

  test(`${version}: the everything server`, async (t) => {
    const client = await connect(t, version, EVERYTHING, 'stdio');
    const warnings = await expect({ plugins: [await mcp(client)] }, [
      ['get-sum', { a: 2, b: 3 }, /is 5/],
      ['get-tiny-image', {}, /\n\[image: image\/png, \d+ bytes, not shown\]\n/],
      ['get-structured-content', { location: 'Chicago' }, /"temperature":/],
      ['get-resource-links', { count: 2 }, /\[resource_link: .*demo:\/\//],
      ['get-resource-reference', { resourceType: 'Text', resourceId: 1 }, /\[demo:.*\]\nResource 1/],
      ['get-resource-reference', { resourceType: 'Blob', resourceId: 2 }, /\[resource: demo:.*bytes, not shown\]/],
      ['trigger-long-running-operation', { duration: 0.1, steps: 2 }, /completed/],
    ]);
    assert.match(warnings.join('\n'), /^Skipped the MCP tool "simulate-research-query": .*MCP task[^\n]*$/);
  });

  test(`${version}: malformed tools, pages, cancellation and a crash`, async (t) => {
    const client = await connect(t, version, '--import', import.meta.resolve('tsx'), pathOf('./faulty-server.ts'));
    await assert.rejects(client.listTools(), 'the client alone refuses the whole list');
    const plugins = [await mcp(client)];
    await expect({ plugins, toolTimeout: 100 }, [['hang', {}, /^Error: .*0\.1/]]);
    const warnings = await expect({ plugins }, [
      ['untyped', {}, /^1 cancelled$/],
      ['count_cancelled', {}, /^1 cancelled$/],
      ['crash', {}, /^Error: .*closed/i],
      ['untyped', {}, /^Error: .*not connected/i],
    ]);
    assert.deepEqual(
      warnings.map((warning) => warning.split('"')[1]),
      ['shorthand', 'list'],
    );
  });
}

test('the example', async (t) => {
  const path = scratch(t);
  writeFileSync(join(path, 'found.txt'), '');
  const replies = [{ calls: [{ name: 'list_directory', args: { path } }] }, { text: 'One file.' }];
  await withMock({ replies }, async ({ url, requests }) => {
    const env = { ...process.env, OPENAI_BASE_URL: url, OPENAI_MODEL: 'scripted' };
    const { stdout } = await promisify(execFile)(process.execPath, ['--import=tsx', pathOf('./example.ts'), path], {
      env,
    });
    assert.equal(stdout, 'One file.\n');
    assert.match(JSON.stringify(requests[1]), /found\.txt/);
  });
});
