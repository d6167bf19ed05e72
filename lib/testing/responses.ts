// Encodes an answer for the Responses API.
import type { RequestBody } from './conversation.ts';
import type { Answer } from './reply.ts';

const incomplete = new Map([
  ['length', 'max_output_tokens'],
  ['content_filter', 'content_filter'],
]);

function outputOf({ id, text, reasoning, refusal, calls, finish }: Answer) {
  const status = incomplete.has(finish) ? 'incomplete' : 'completed';
  const summary = [{ type: 'summary_text', text: reasoning } as const];
  const content = [
    ...(text || !(refusal || calls.length)
      ? [{ type: 'output_text', text, annotations: [], logprobs: [] } as const]
      : []),
    ...(refusal ? [{ type: 'refusal', refusal } as const] : []),
  ];
  return [
    ...(reasoning ? [{ type: 'reasoning', id: `rs_${id}`, summary, encrypted_content: `sealed-${id}` } as const] : []),
    ...(content.length ? [{ type: 'message', id: `msg_${id}`, role: 'assistant', status, content } as const] : []),
    ...calls.map(
      ({ id: call_id, name, args }, index) =>
        ({ type: 'function_call', id: `fc_${id}${index}`, call_id, name, arguments: args, status }) as const,
    ),
  ];
}

export function plain(answer: Answer, request: RequestBody) {
  const { usage } = answer;
  const reason = incomplete.get(answer.finish);
  return {
    id: `resp_${answer.id}`,
    object: 'response',
    created_at: Math.floor(Date.now() / 1000),
    model: answer.model,
    status: reason ? 'incomplete' : 'completed',
    error: null,
    incomplete_details: reason ? { reason } : null,
    output: outputOf(answer),
    instructions: request.instructions ?? null,
    tools: (request.tools ?? []).map((tool) => ({ strict: null, parameters: null, ...tool })),
    tool_choice: request.tool_choice ?? 'auto',
    parallel_tool_calls: request.parallel_tool_calls ?? true,
    temperature: request.temperature ?? 1,
    top_p: request.top_p ?? 1,
    metadata: request.metadata ?? {},
    usage: usage && {
      input_tokens: usage.inputTokens,
      input_tokens_details: { cached_tokens: usage.cachedTokens, cache_write_tokens: 0 },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
}

export function streamed(answer: Answer, request: RequestBody): string[] {
  const frames: string[] = [];
  const send = (name: string, fields: object) => {
    const type = `response.${name}`;
    frames.push(`event: ${type}\ndata: ${JSON.stringify({ type, sequence_number: frames.length, ...fields })}\n\n`);
  };
  const spell = (name: string, field: string, whole: string, place: object) => {
    for (const delta of answer.split(whole)) send(`${name}.delta`, { ...place, delta });
    send(`${name}.done`, { ...place, [field]: whole });
  };

  const response = plain(answer, request);
  const started = { ...response, status: 'in_progress', incomplete_details: null, output: [], usage: undefined };
  send('created', { response: started });
  send('in_progress', { response: started });
  for (const [output_index, item] of response.output.entries()) {
    const place = { item_id: item.id, output_index };
    if (item.type === 'function_call') {
      send('output_item.added', { output_index, item: { ...item, status: 'in_progress', arguments: '' } });
      spell('function_call_arguments', 'arguments', item.arguments, { ...place, name: item.name });
    } else if (item.type === 'reasoning') {
      const inSummary = { ...place, summary_index: 0 };
      send('output_item.added', { output_index, item: { type: item.type, id: item.id, summary: [] } });
      send('reasoning_summary_part.added', { ...inSummary, part: { type: 'summary_text', text: '' } });
      spell('reasoning_summary_text', 'text', answer.reasoning, inSummary);
      send('reasoning_summary_part.done', { ...inSummary, part: item.summary[0] });
    } else {
      send('output_item.added', { output_index, item: { ...item, status: 'in_progress', content: [] } });
      for (const [content_index, part] of item.content.entries()) {
        const inContent = { ...place, content_index };
        const field = part.type === 'refusal' ? 'refusal' : 'text';
        send('content_part.added', { ...inContent, part: { ...part, [field]: '' } });
        spell(part.type, field, answer[field], field === 'text' ? { ...inContent, logprobs: [] } : inContent);
        send('content_part.done', { ...inContent, part });
      }
    }
    send('output_item.done', { output_index, item });
  }
  const error = answer.error && { code: answer.error.code ?? 'server_error', message: answer.error.message };
  if (error) send('failed', { response: { ...started, status: 'failed', error } });
  else send(response.status, { response });
  return frames;
}
