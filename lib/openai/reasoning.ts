// Reasoning in Chat Completions replies, wherever a provider puts it: in fields of its own, in parts, or in tags.

import type { ModelIO, Reply } from '../core/index.ts';
import { ChatReader } from './chat-reader.ts';
import { thinkSplitter } from './think.ts';
import { asText, type Loose } from './wire.ts';

/** Where providers put reasoning and its signatures. Each is kept under its own name, to go back unchanged. */
export const REASONING_FIELDS = new Set([
  'reasoning_content',
  'reasoning',
  'reasoning_text',
  'reasoning_details',
  'reasoning_opaque',
  'thinking_blocks',
  'encrypted_content',
  'extra_content',
]);

export class ReasoningReader extends ChatReader {
  readonly #emit: ModelIO['emit'];
  readonly #reasoning: Loose = {};
  readonly #thinkingParts: Loose[] = [];

  constructor(emit: ModelIO['emit']) {
    super(emit);
    this.#emit = emit;
    this.show = emit && thinkSplitter(emit);
  }

  protected override delta(delta: Loose, whole: boolean): number {
    let added = 0;
    let thought = '';
    for (const field in delta) {
      const value = asText(delta[field]);
      if (value === null || field === 'content' || !REASONING_FIELDS.has(field)) continue;
      this.#reasoning[field] = whole ? value : merge(this.#reasoning[field], value);
      added += typeof value === 'string' ? value.length : JSON.stringify(value).length - 2;
      // Some servers send the same text under two names.
      if (typeof value === 'string' && /^reasoning(_content|_text)?$/.test(field)) thought ||= value;
    }
    if (thought) this.#emit?.({ type: 'reasoning', text: thought });
    return added + super.delta(delta, whole);
  }

  protected override part(part: Loose): number {
    if (part?.type !== 'thinking') return super.part(part);
    const text = [part.thinking]
      .flat()
      .map((piece) => piece?.text ?? piece)
      .join('');
    merge(this.#thinkingParts, [part]);
    if (text) this.#emit?.({ type: 'reasoning', text });
    return text.length;
  }

  override reply(): Reply {
    this.show?.();
    const reply = super.reply();
    const message: Loose = Object.assign(reply.message, this.#reasoning);
    const { content: text } = message;
    if (this.#thinkingParts.length)
      message.content = [...this.#thinkingParts, ...(text ? [{ type: 'text', text }] : [])];
    // Claude refuses its own reasoning without the signature.
    if (Array.isArray(message.reasoning_details)) {
      const unsigned = (entry: Loose) =>
        entry?.type === 'reasoning.text' && /^anthropic/.test(entry.format) && !entry.signature;
      message.reasoning_details = message.reasoning_details.filter((entry: Loose) => !unsigned(entry));
    }
    return reply;
  }
}

/** Adds a streamed piece to a field. In a list, fragments of one text join up until it is signed; other entries stay whole. */
function merge(held: Loose, piece: Loose): Loose {
  if (typeof piece === 'string') return (held ?? '') + piece;
  if (!Array.isArray(piece)) return { ...held, ...piece };
  const list = held ?? [];
  for (const entry of piece) {
    const last = list.at(-1);
    const key = /(text|summary|thinking)$/.exec(entry?.type)?.[0];
    const continues = key && last?.type === entry.type && last.index === entry.index && !(last.signature && entry[key]);
    if (!continues) list.push(structuredClone(entry));
    else
      for (const field in entry)
        last[field] = field === key ? merge(last[key], entry[key] ?? '') : entry[field] || last[field];
  }
  return list;
}
