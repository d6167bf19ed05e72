// Chat Completions requests. They are built from an allow-list, since strict servers refuse any field they don't know.

import { type AssistantMessage, textOf } from '../core/index.ts';
import { asFunction, WITH_USAGE } from './chat.ts';
import type { Dialect } from './dialect.ts';
import { REASONING_FIELDS, ReasoningReader } from './reasoning.ts';
import type { Loose, Wire } from './wire.ts';
import { wireId } from './wire.ts';

export const chatWire: Wire = {
  list: 'messages',
  defaults: (stream) => (stream ? WITH_USAGE : {}),
  fields: (parameters) => parameters,
  tool: asFunction,
  reader: (emit) => new ReasoningReader(emit),
  items(message, own, dialect) {
    if (message.role === 'assistant') return [assistant(message, own, dialect)];
    const { role, content } = message;
    if (role !== 'tool') return [{ role, content, name: (message as Loose).name ?? undefined }];
    return [{ role, tool_call_id: wireId(message.tool_call_id, dialect), content: textOf(message) || '(no output)' }];
  },
};

/** What Gemini takes in place of the signature on a call that it did not make. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };

function assistant(message: AssistantMessage, own: boolean, dialect: Dialect): object {
  // Raw content may hold reasoning too, as parts or in a <think> block.
  const content = (own ? message.content : textOf(message)) ?? '';
  const blank = typeof content === 'string' ? !content.trim() : !content.length;
  const item: Loose = { role: 'assistant', content: blank ? (dialect.blankContent ?? null) : content };
  if (own) for (const field of REASONING_FIELDS) item[field] = (message as Loose)[field] ?? undefined;
  item.reasoning_content ||= dialect.reasoningFiller ?? item.reasoning_content;
  if (!message.tool_calls?.length) return item;
  item.tool_calls = message.tool_calls.map((call) => ({
    id: wireId(call.id, dialect),
    type: 'function',
    function: { name: call.function.name, arguments: call.function.arguments },
    extra_content: (own && (call as Loose).extra_content) || (dialect.fillSignatures && UNSIGNED),
  }));
  return item;
}
