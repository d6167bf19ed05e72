// The Responses API, used statelessly: the history stays in Chat Completions form, and is sent whole each time.

import { type AssistantMessage, type Message, type ModelIO, type Reply, type ToolCall, textOf } from '../core/index.ts';
import type { Dialect } from './dialect.ts';
import { asText, type Loose, type Reader, ReportedError, tokensOf, unfinished, type Wire, wireId } from './wire.ts';

export const responses: Wire = {
  list: 'input',
  defaults: () => ({ store: false, include: ['reasoning.encrypted_content'] }),
  // A `body` that was written for Chat Completions still holds after a switch.
  fields: ({
    max_tokens,
    max_completion_tokens = max_tokens,
    reasoning_effort,
    response_format,
    stream_options,
    ...rest
  }: Loose) => ({
    text: response_format && { format: { type: response_format.type, ...response_format.json_schema } },
    max_output_tokens: max_completion_tokens,
    reasoning: reasoning_effort && { effort: reasoning_effort },
    ...rest,
  }),
  // Strict mode is this API's default, and would make every optional argument required.
  tool: (spec) => ({ type: 'function', ...spec, strict: false }),
  reader: (emit) => new ResponsesReader(emit),
  items(message, own, dialect) {
    if (message.role === 'assistant') return assistant(message, own, dialect);
    if (message.role !== 'tool') return [{ type: 'message', role: message.role, content: inputContent(message) }];
    return [{ type: 'function_call_output', call_id: wireId(message.tool_call_id, dialect), output: textOf(message) }];
  },
};

function inputContent({ content }: Message): unknown {
  if (!Array.isArray(content)) return content;
  return content.map((part: Loose) => {
    if (part.type === 'text') return { type: 'input_text', text: part.text };
    if (part.type === 'file') return { type: 'input_file', ...part.file };
    if (part.type !== 'image_url') return part;
    return { type: 'input_image', image_url: part.image_url.url, detail: part.image_url.detail ?? 'auto' };
  });
}

/** A reply goes back as the items that it came in, unless it is another endpoint's or has been edited since. */
function assistant(message: AssistantMessage, own: boolean, dialect: Dialect): unknown[] {
  const text = textOf(message);
  const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
    type: 'function_call',
    call_id: wireId(id, dialect),
    name: call.name,
    arguments: call.arguments,
  }));
  const items: Loose[] | undefined = own ? (message as Loose).response_items : undefined;
  if (items && textIn(items) === (message.content ?? '') && items.filter(isCall).length === calls.length) {
    return items.map((item) => (isCall(item) ? { ...item, ...calls.shift() } : item));
  }
  return text.trim() ? [{ type: 'message', role: 'assistant', content: text }, ...calls] : calls;
}

const isCall = (item: Loose): boolean => item.type === 'function_call';
const partsOf = (item: Loose): Loose[] => (item.type === 'message' && item.content) || [];
const BETWEEN_MESSAGES = '\n\n';

const textIn = (items: Loose[]): string =>
  items
    .map((item) =>
      partsOf(item)
        .map((part) => part.text ?? part.refusal ?? '')
        .join(''),
    )
    .filter(Boolean)
    .join(BETWEEN_MESSAGES);

/** Deltas are only shown. The reply is read from the finished items, since ids can change between events. */
class ResponsesReader implements Reader {
  state: Reader['state'] = 'open';
  readonly #emit: ModelIO['emit'];
  readonly #items: Loose[] = [];
  #begun = 0;
  #response: Loose;
  #shown: { index: unknown } | undefined;

  constructor(emit: ModelIO['emit']) {
    this.#emit = emit;
  }

  whole(response: Loose): void {
    if (response?.error || !Array.isArray(response?.output)) {
      throw new ReportedError(response?.error ? { error: response.error } : response);
    }
    if (/failed|cancelled|progress|queued/.test(response.status)) throw unfinished(response.status);
    this.#response = response;
    this.state = 'closed';
  }

  event(event: Loose): number {
    const { type } = event;
    const delta = asText(event.delta);
    if (typeof delta === 'string') {
      if (type === 'response.output_text.delta') this.#show(delta, event.output_index);
      else if (/reasoning.*delta/.test(type)) this.#emit?.({ type: 'reasoning', text: delta });
      return delta.length;
    }
    if (type === 'error' || event.error) throw new ReportedError(event);
    if (/^response\.(completed|incomplete|failed)$/.test(type))
      this.whole({ status: type.slice(9), output: [], ...event.response });
    if (type === 'response.output_item.added') this.#begun++;
    if (type !== 'response.output_item.done') return 0;
    this.#items.push(event.item);
    return 1;
  }

  #show(text: string, index: unknown): void {
    const another = this.#shown && this.#shown.index !== index;
    if (another || !this.#shown) this.#shown = { index };
    if (text || another) this.#emit?.({ type: 'text', text: another ? BETWEEN_MESSAGES + text : text });
  }

  reply(): Reply {
    const { output, status, incomplete_details, usage } = this.#response ?? {};
    if (!output || (!output.length && this.#begun > this.#items.length && status !== 'incomplete'))
      throw unfinished('items are missing');
    const items: Loose[] = output.length ? output : this.#items;
    const text = textIn(items);
    if (!this.#shown) this.#show(text, 0);

    const message: Loose = { role: 'assistant', content: text || null };
    const calls = items.filter(isCall).map(
      ({ call_id, name, arguments: args }): ToolCall => ({
        id: call_id,
        type: 'function',
        function: { name, arguments: args ?? '' },
      }),
    );
    if (calls.length) message.tool_calls = calls;
    // A stateless server can read back only reasoning that carries its own content.
    const replayable = items.filter(
      (item) => item.type !== 'reasoning' || item.encrypted_content || item.content?.length,
    );
    if (replayable.some((item) => item.type === 'reasoning' || item.phase)) {
      message.response_items = replayable.map((item) => (isCall(item) ? { type: item.type, id: item.id } : item));
    }

    const cutOff = status === 'incomplete' || items.at(-1)?.status === 'incomplete';
    const refused =
      incomplete_details?.reason === 'content_filter' || items.flatMap(partsOf).some((part) => part.refusal);
    return {
      message,
      stopped: refused ? 'refused' : cutOff ? 'truncated' : undefined,
      usage: tokensOf(usage),
    };
  }
}
