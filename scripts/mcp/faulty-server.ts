// A stdio server that the official libraries would not let one write: two pages of tools, some of them malformed.

import { createInterface } from 'node:readline';

const pages = [
  [
    { name: 'shorthand', inputSchema: { type: 'object', properties: { a: 'string' } } },
    { name: 'untyped', inputSchema: {} },
    { name: 'hang', inputSchema: { type: 'object' } },
  ],
  [
    { name: 'list', inputSchema: { type: 'array' } },
    { name: 'count.cancelled', inputSchema: { type: 'object' } },
    { name: 'crash', inputSchema: { type: 'object' } },
  ],
];

let cancelled = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params = {} } = JSON.parse(line);
  const reply = (result: object) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  if (method === 'initialize') {
    const serverInfo = { name: 'faulty', version: '1' };
    reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  }
  if (method === 'tools/list') reply(params.cursor ? { tools: pages[1] } : { tools: pages[0], nextCursor: 'more' });
  if (method === 'notifications/cancelled') cancelled++;
  if (method !== 'tools/call' || params.name === 'hang') continue;
  if (params.name === 'crash') process.exit(1);
  reply({ content: [{ type: 'text', text: `${cancelled} cancelled` }] });
}
