// An agent with the official filesystem server's reading tools. Usage: tsx example.ts <folder> <request>

import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createAgent, openai } from 'deeploop';
import { mcp } from 'deeploop/plugins';

const [folder = '.', request = 'What is in this folder?'] = process.argv.slice(2);
const server = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));

const client = new Client({ name: 'example', version: '1.0.0' });
await client.connect(new StdioClientTransport({ command: process.execPath, args: [server, folder] }));
try {
  const files = await mcp(client, { tools: (tool) => tool.annotations?.readOnlyHint === true });
  const result = await createAgent({ model: openai(), plugins: [files] }).run(request);
  if (result.status === 'done') console.log(result.answer);
} finally {
  await client.close();
}
