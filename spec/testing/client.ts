// A bare HTTP client, so that these specs see the wire and depend on nothing else in the project.
import { request } from 'node:http';

export const user = (content) => ({ role: 'user', content });
export const said = (content) => ({ role: 'assistant', content });
export const result = (id, content = 'ok') => ({ role: 'tool', tool_call_id: id, content });
export const calling = (...calls) => ({
  role: 'assistant',
  content: null,
  tool_calls: calls.map(([id, name = 'f', args = '{}']) => ({
    id,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  })),
});

/** Resolves once the response ends or breaks, with its chunks as they arrived. */
export function post(
  server,
  body,
  { path = '/chat/completions', headers = {}, method = 'POST', signal, onChunk } = {},
) {
  return new Promise((resolve, reject) => {
    const outgoing = request(server.url + path, { method, headers, signal, agent: false }, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk) => {
        chunks.push(chunk);
        onChunk?.(chunk);
      });
      response.on('error', () => {});
      response.on('close', () => {
        const text = Buffer.concat(chunks).toString();
        const { statusCode: status, headers, complete } = response;
        const events = () => (text.match(/(?<=^data: ?)\{.*/gm) ?? []).map((json) => JSON.parse(json));
        resolve({ status, headers, complete, chunks, text, events, json: () => JSON.parse(text) });
      });
    });
    outgoing.on('error', reject).end(typeof body === 'string' ? body : JSON.stringify({ model: 'm', ...body }));
  });
}

export const chat = (server, ...messages) => post(server, { messages });
export const stream = (server, prompt = 'Hi', options = {}) =>
  post(server, { messages: [user(prompt)], stream: true }, options);
export const textOf = async (server, ...messages) =>
  (await chat(server, ...messages)).json().choices?.[0].message.content;
export const deltasOf = (response) => response.events().flatMap((event) => event.choices?.[0]?.delta ?? []);
