// OpenAI's Node client reads every kind of reply in replies.json, through its own stream accumulators.
import '../loopback.ts';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Reply } from 'deeploop/testing';
import OpenAI from 'openai';

const script: Record<string, Reply[]> = JSON.parse(
  readFileSync(new URL('replies.json', import.meta.url), 'utf8'),
).replies;
const client = new OpenAI();
const model = 'scripted';

async function chat(prompt: string, stream: boolean) {
  const request = { model, messages: [{ role: 'user' as const, content: prompt }] };
  let reasoning = '';
  const think = (part: object = {}) => {
    reasoning += (part as { reasoning_content?: string }).reasoning_content ?? '';
  };
  const { choices, usage } = await (stream
    ? client.chat.completions
        .stream({ ...request, stream_options: { include_usage: true } })
        .on('chunk', (chunk) => think(chunk.choices[0]?.delta))
        .finalChatCompletion()
    : client.chat.completions.create(request));
  const { message, finish_reason } = choices[0] ?? assert.fail('no choice');
  if (!stream) think(message);
  return {
    text: message.content ?? '',
    reasoning,
    refusal: message.refusal ?? '',
    calls: (message.tool_calls ?? []).flatMap((call) =>
      call.type === 'function' ? [[call.function.name, call.function.arguments]] : [],
    ),
    finish: ['stop', 'tool_calls'].includes(finish_reason) ? undefined : finish_reason,
    usage: [usage?.prompt_tokens, usage?.completion_tokens, usage?.prompt_tokens_details?.cached_tokens],
  };
}

async function responses(input: string, stream: boolean) {
  const { output, output_text, usage, incomplete_details, error } = await (stream
    ? client.responses.stream({ model, input }).finalResponse()
    : client.responses.create({ model, input }));
  if (error) throw new Error(error.message);
  const parts = output.flatMap((item) =>
    item.type === 'message' ? (item.content as OpenAI.Responses.ResponseOutputMessage['content']) : [],
  );
  return {
    text: output_text,
    reasoning: output
      .flatMap((item) => (item.type === 'reasoning' ? item.summary.map((part) => part.text) : []))
      .join(''),
    refusal: parts.map((part) => (part.type === 'refusal' ? part.refusal : '')).join(''),
    calls: output.flatMap((item) => (item.type === 'function_call' ? [[item.name, item.arguments]] : [])),
    finish: incomplete_details?.reason?.replace('max_output_tokens', 'length'),
    usage: [usage?.input_tokens, usage?.output_tokens, usage?.input_tokens_details.cached_tokens],
  };
}

let checked = 0;
for (const [prompt, replies] of Object.entries(script)) {
  const { text = '', reasoning = '', refusal = '', calls = [], finish, usage, status, error } = replies.at(-1) ?? {};
  for (const read of [chat, responses]) {
    for (const stream of [false, true]) {
      // An error under 200 is OpenAI's own form only in a stream.
      if (error && !status && !stream) continue;
      checked++;
      if (error) {
        await assert.rejects(read(prompt, stream), { message: new RegExp(`${error}`), ...(status && { status }) });
        continue;
      }
      const { usage: tokens, ...got } = await read(prompt, stream);
      const sent = calls.map(({ name, args }) => [name, typeof args === 'string' ? args : JSON.stringify(args)]);
      assert.deepEqual({ prompt, ...got }, { prompt, text, reasoning, refusal, calls: sent, finish });
      assert.ok(tokens.every(Number.isInteger));
      if (usage) assert.deepEqual(tokens, Object.values(usage));
    }
  }
}

console.log(`openai for Node read ${checked} scripted replies.`);
