// The limit: node:http, with no validation, retries, timeouts or events. Each message is encoded once.

import { INSTRUCTIONS, PARAMETERS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';

// An import would also load the built-in fetch.
const { Agent, request } = process.getBuiltinModule('node:http');

interface ToolCall {
  id: string;
  function: { name: string; arguments: string };
}

const bare: Runtime = ({ url, work }) => {
  const agent = new Agent({ keepAlive: true, maxFreeSockets: Infinity });
  const tools = [{ type: 'function', function: { ...TOOL, parameters: PARAMETERS } }];
  const head = JSON.stringify({
    model: 'scripted',
    stream: true,
    stream_options: { include_usage: true },
    tools,
    messages: [{ role: 'system', content: INSTRUCTIONS }],
  }).slice(0, -2);

  const complete = (body: Buffer, onText: (text: string) => void) =>
    new Promise<{ content: string; calls: ToolCall[] }>((resolve, reject) => {
      const headers = { 'content-type': 'application/json' };
      const sent = request(`${url}/chat/completions`, { method: 'POST', agent, headers }, (response) => {
        const calls: ToolCall[] = [];
        let [content, rest] = ['', ''];
        response.setEncoding('utf8').on('data', (chunk: string) => {
          const events = (rest + chunk).split('\n\n');
          rest = events.pop() as string;
          for (const event of events) {
            const delta = event === 'data: [DONE]' ? undefined : JSON.parse(event.slice(6)).choices[0]?.delta;
            if (delta?.content) {
              content += delta.content;
              onText(delta.content);
            }
            for (const { index, ...piece } of delta?.tool_calls ?? []) {
              const call = calls[index];
              if (call) call.function.arguments += piece.function.arguments;
              else calls[index] = piece;
            }
          }
        });
        response.on('end', () => (rest ? reject(new Error(rest)) : resolve({ content, calls })));
      });
      sent.on('error', reject).end(body);
    });

  return async (prompt, onText) => {
    let body = Buffer.allocUnsafe(2048);
    let length = body.write(head);
    const append = (message: object) => {
      const json = `,${JSON.stringify(message)}]}`;
      const needed = length + Buffer.byteLength(json);
      if (needed > body.length) body = Buffer.concat([body], needed * 2);
      length += body.write(json, length) - 2;
    };
    append({ role: 'user', content: prompt });
    for (;;) {
      const { content, calls } = await complete(body.subarray(0, length + 2), onText);
      if (!calls.length) return content;
      append({ role: 'assistant', content, tool_calls: calls });
      for (const { id, function: call } of calls) {
        append({ role: 'tool', tool_call_id: id, content: work(JSON.parse(call.arguments)) });
      }
    }
  };
};

export default bare;
