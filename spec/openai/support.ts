import { openai } from 'deeploop';

/** Calls a model directly. Gives its reply or error, and what it streamed. */
export async function ask(model, request = {}, signal = new AbortController().signal) {
  const seen = { text: '', reasoning: '', retries: [] };
  const emit = (event) => {
    if (event.type === 'retry') Object.assign(seen, { text: '', reasoning: '' }).retries.push(event);
    else seen[event.type] += event.text;
  };
  const messages = [{ role: 'user', content: 'Go' }];
  const outcome = await model({ system: '', tools: [], messages, ...request }, { signal, emit }).then(
    (reply) => ({ reply }),
    (error) => ({ error }),
  );
  return { ...seen, ...outcome };
}

/** Reads a reply that arrives in exactly these chunks, which a socket would be free to merge. */
export function replay(chunks, { api = 'chat', status = 200 } = {}) {
  let next = 0;
  const read = async () => (next < chunks.length ? { value: Buffer.from(chunks[next++]) } : { done: true });
  const fetch = async () => ({ status, headers: new Headers(), body: { getReader: () => ({ read, cancel() {} }) } });
  return ask(openai({ model: 'm', baseURL: 'http://127.0.0.1/v1', api, fetch, maxRetries: 0 }));
}

export const frame = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
export const stream = (deltas, finish = 'stop') => [
  ...deltas.map((delta) => frame(delta)),
  frame({}, finish),
  'data: [DONE]\n\n',
];
