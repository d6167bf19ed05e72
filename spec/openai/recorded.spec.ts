// Real replies from real providers, each read whole, over HTTP, and split at every kind of boundary.

import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { openai, textOf } from 'deeploop';
import t from 'tap';
import { needsShared, scripted, shared } from '../support.ts';
import { ask, replay } from './support.ts';

const read = (name) => readFileSync(new URL(`recorded/${name}`, shared), 'utf8');

/** The recording's replies as they were on the wire. */
function bodiesOf(file) {
  if (!file.endsWith('.chunks.txt')) return [read(file)];
  const framed = read(file)
    .trim()
    .split('\n')
    .map((line) => `data: ${line}\n\n`);
  if (!file.startsWith('responses')) return [`${framed.join('')}data: [DONE]\n\n`];
  return framed
    .join('')
    .split(/(?=data: \{"type":"response\.created")/)
    .filter(Boolean);
}

const KINDS = { error_in_stream: 'bad_request', rejected_parameter: 'bad_request' };

const summary = ({ reply, error, text }) =>
  error
    ? { error: error.kind }
    : {
        text: textOf(reply.message),
        calls: (reply.message.tool_calls ?? []).map(({ function: call }) => ({
          name: call.name,
          args: JSON.parse(call.arguments || '{}'),
        })),
        stopped: reply.stopped,
        streamedAll: text === textOf(reply.message),
      };

t.setTimeout(180_000);

t.test('recordings', { ...needsShared, timeout: 180_000 }, async (t) => {
  const expected = Object.entries(JSON.parse(read('expected.json')));
  const statuses = new Map(
    read('index.tsv')
      .split('\n')
      .map((row) => [row.split('\t')[0], Number(row.split('\t')[6])]),
  );
  t.equal(expected.length, 45);
  for (const [file, { replies, ...one }] of expected) {
    await t.test(file, async (t) => {
      const api = file.startsWith('responses') ? 'responses' : 'chat';
      const status = statuses.get(file) || (one.error === 'rejected_parameter' ? 400 : 200);
      for (const [index, body] of bodiesOf(file).entries()) {
        const { text, calls, error } = replies?.[index] ?? one;
        // This recording keeps only the first few deltas of each message.
        const streamedAll = file !== 'responses-openai-phase.chunks.txt';
        const want = error
          ? { error: KINDS[error] ?? error }
          : { text: [text].flat().join('\n\n'), calls, stopped: undefined, streamedAll };
        const { model } = await scripted(t, [{ body, status }], { model: { api, maxRetries: 0 } });
        const whole = await ask(model);
        t.strictSame(summary(whole), want, 'over HTTP');

        for (const lineEnd of ['\n', '\r\n', '\r']) {
          const bytes = Buffer.from(body.replaceAll('\n', lineEnd));
          for (const size of [1, 2, 7, 1000]) {
            const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
              bytes.subarray(i * size, (i + 1) * size),
            );
            const split = await replay(chunks, { api, status });
            t.strictSame(
              [summary(split), split.reply?.message, split.reply?.usage],
              [want, whole.reply?.message, whole.reply?.usage],
            );
          }
        }

        const ends = [...body.matchAll(/\n/g)].flatMap(({ index }) => [
          index - 9,
          index - 1,
          index,
          index + 1,
          index + 4,
        ]);
        const different = [];
        for (const end of ends) {
          const cut = await replay([body.slice(0, end)], { api, status });
          if (!cut.error && !cut.reply.stopped && !isDeepStrictEqual(summary(cut), want)) different.push(end);
        }
        t.same(different, [], 'no truncation gives a different success');
      }
    });
  }
});

t.test('usage, wherever it is put', needsShared, async (t) => {
  for (const [file, inputTokens, outputTokens, cachedTokens] of [
    ['gemini-empty-tool-id.json', 35, 74, 0],
    ['mistral-reasoning.chunks.txt', 10, 46, 0],
    ['deepseek-tool-call.chunks.txt', 339, 83, 320],
    ['responses-openai-phase.chunks.txt', 7112, 463, 3072],
  ]) {
    const { reply } = await replay(bodiesOf(file), { api: file.startsWith('responses') ? 'responses' : 'chat' });
    t.strictSame(reply.usage, { inputTokens, outputTokens, cachedTokens }, file);
  }
});

t.test("Claude's reasoning fragments are joined under their signature", needsShared, async (t) => {
  const { message } = (await replay(bodiesOf('openrouter-claude-reasoning-tool.sse'))).reply;
  t.equal(message.reasoning_details.length, 1);
  t.match(message.reasoning_details[0], { signature: /^Eq0E/, format: 'anthropic-claude-v1', index: 0 });
  t.equal(message.reasoning_details[0].text, message.reasoning);
});

t.test('a recorded refusal of max_tokens is answered with its new name', needsShared, async (t) => {
  const refusal = { status: 400, body: read('reasoning-model-legacy-parameter-error.json') };
  const { server, requests } = await scripted(t, [refusal, { text: 'Ok' }]);
  await ask(openai({ model: 'm', baseURL: server.url, body: { max_tokens: 99 } }));
  t.same(
    requests.map((request) => [request.max_tokens, request.max_completion_tokens]),
    [
      [99, undefined],
      [undefined, 99],
    ],
  );
});
