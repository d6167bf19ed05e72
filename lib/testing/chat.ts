// Encodes an answer for the Chat Completions API.
import type { RequestBody } from './conversation.ts';
import type { Dialect } from './dialects.ts';
import type { Answer } from './reply.ts';

const head = ({ id, model }: Answer, object: string) => ({
  id: `chatcmpl-${id}`,
  object,
  created: Math.floor(Date.now() / 1000),
  model,
});

const usageOf = ({ usage }: Answer) =>
  usage && {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    prompt_tokens_details: { cached_tokens: usage.cachedTokens },
  };

const inDialect = (message: Record<string, unknown>, dialects: Dialect[]) =>
  dialects.reduce((edited, dialect) => dialect.message?.(edited) ?? edited, message);

export function plain(answer: Answer, _request: RequestBody, dialects: Dialect[]): object {
  const { text, calls, reasoning, refusal, finish } = answer;
  const toolCalls = calls.map(({ id, name, args }) => ({ id, type: 'function', function: { name, arguments: args } }));
  const message = {
    role: 'assistant',
    content: text || (calls.length || refusal ? null : ''),
    refusal: refusal || null,
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length ? toolCalls : undefined,
  };
  const choice = { index: 0, message: inDialect(message, dialects), logprobs: null, finish_reason: finish };
  return { ...head(answer, 'chat.completion'), choices: [choice], usage: usageOf(answer) };
}

export function streamed(answer: Answer, request: RequestBody, dialects: Dialect[]): string[] {
  // The envelope is the same for every event, so it is encoded once.
  const open = `data: ${JSON.stringify(head(answer, 'chat.completion.chunk')).slice(0, -1)},"choices":[`;
  const frames: string[] = [];
  const send = (delta: Record<string, unknown>, finish: string | null = null) => {
    const json = JSON.stringify(inDialect(delta, dialects));
    frames.push(`${open}{"index":0,"delta":${json},"finish_reason":${JSON.stringify(finish)}}]}\n\n`);
  };

  send({ role: 'assistant', content: '' });
  for (const piece of answer.split(answer.reasoning)) send({ reasoning_content: piece });
  for (const content of answer.split(answer.text)) send({ content });
  for (const refusal of answer.split(answer.refusal)) send({ refusal });
  for (const [index, call] of answer.calls.entries()) {
    let deltas: ReturnType<Required<Dialect>['call']> = [
      { index, id: call.id, type: 'function', function: { name: call.name, arguments: '' } },
      ...answer.split(call.args).map((piece) => ({ index, function: { arguments: piece } })),
    ];
    for (const dialect of dialects) deltas = dialect.call?.(deltas, call) ?? deltas;
    for (const delta of deltas) send({ tool_calls: [delta] });
  }
  if (answer.error) return [...frames, `data: ${JSON.stringify({ error: answer.error })}\n\n`];

  send({}, answer.finish);
  if (answer.usage && request.stream_options?.include_usage) {
    frames.push(`${open}],"usage":${JSON.stringify(usageOf(answer))}}\n\n`);
  }
  frames.push('data: [DONE]\n\n');
  return frames;
}
