// Chat Completions replies, streamed or whole.

import type { ModelIO, Reply, Tokens } from '../core/index.ts';
import { thinkSplitter } from './think.ts';
import { CallAssembler } from './tool-calls.ts';
import { asText, type Loose, type Reader, ReportedError, tokensOf, unfinished } from './wire.ts';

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

const FAILED = /error|resource|malformed|abort|cancel|time.?out|incomplete|repetition|context_window|^other$/i;

/** A frame with no choices is an error if it reads like one. Others carry usage, or a gateway's own notes. */
const isError = (event: Loose): boolean =>
  !!(event[0]?.error || event.detail || typeof event.message === 'string' || (event.object ?? event.type) === 'error');

export class ChatReader implements Reader {
  state: Reader['state'] = 'open';
  readonly #emit: ModelIO['emit'];
  readonly #showText: ((text?: string) => void) | undefined;
  readonly #calls = new CallAssembler();
  readonly #reasoning: Loose = {};
  readonly #thinkingParts: Loose[] = [];
  #text = '';
  #refusal = '';
  #finish = '';
  #usage: Tokens | undefined;
  #sawDelta = false;

  constructor(emit: ModelIO['emit']) {
    this.#emit = emit;
    this.#showText = emit && thinkSplitter(emit);
  }

  whole(body: Loose): void {
    if (!body.choices?.[0]?.message && !body.choices?.[0]?.delta) throw new ReportedError(body);
    this.state = 'finished';
    this.#read(body, true);
  }

  event(event: Loose): number {
    return this.#read(event, false);
  }

  #read(event: Loose, whole: boolean): number {
    const { choices } = event;
    if (event.error || (!choices && isError(event))) throw new ReportedError(event);
    const usage = event.usage ?? event.x_groq?.usage ?? choices?.[0]?.usage;
    if (usage) this.#usage = tokensOf(usage, event.timings?.cache_n) ?? this.#usage;

    let added = 0;
    // One reply is asked for, but some gateways put its text and its calls in separate choices.
    for (const choice of choices ?? []) {
      if (choice.error) throw new ReportedError(choice);
      const message = whole || !(choice.delta || this.#sawDelta) ? choice.message : undefined;
      const more = this.#delta(message ?? choice.delta ?? {}, !!message);
      this.#sawDelta ||= !!choice.delta;
      if (more && !whole) this.state = 'open';
      added += more;
      if (!choice.finish_reason) continue;
      if (this.state === 'open') added++;
      this.#finish = String(choice.finish_reason);
      this.state = 'finished';
    }
    return added;
  }

  #delta(delta: Loose, whole: boolean): number {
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

    const { refusal, tool_calls } = delta;
    const content = asText(delta.content);
    if (typeof content === 'string') added += this.#addText(content);
    else if (Array.isArray(content)) for (const part of content) added += this.#addPart(part);
    if (refusal) this.#refusal += refusal;
    if (tool_calls) for (const call of tool_calls) added += this.#calls.add(call, whole);
    return added + (refusal?.length ?? 0);
  }

  #addText(text: string): number {
    this.#text += text;
    this.#showText?.(text);
    return text.length;
  }

  #addPart(part: Loose): number {
    if (part?.type === 'refusal') this.#refusal += part.refusal;
    if (part?.type !== 'thinking') return this.#addText(asText(part?.text ?? (typeof part === 'object' ? '' : part)));
    const text = [part.thinking]
      .flat()
      .map((piece) => piece?.text ?? piece)
      .join('');
    merge(this.#thinkingParts, [part]);
    if (text) this.#emit?.({ type: 'reasoning', text });
    return text.length;
  }

  reply(): Reply {
    this.#showText?.();
    const finish = this.#finish;
    if (FAILED.test(finish)) throw unfinished(`finish reason ${finish}`);
    const refused = this.#refusal || /filter|sensitive|safety|refus|recitation|prohibited|blocklist/i.test(finish);
    const stopped = refused ? 'refused' : /length|max_.*tokens/i.test(finish) ? 'truncated' : undefined;

    const text = this.#refusal || this.#text;
    const parts = this.#thinkingParts;
    const content = parts.length ? [...parts, ...(text ? [{ type: 'text', text }] : [])] : text || null;
    const message: Loose = { role: 'assistant', content, ...this.#reasoning };
    // Claude refuses its own reasoning without the signature.
    if (Array.isArray(message.reasoning_details)) {
      const unsigned = (entry: Loose) =>
        entry?.type === 'reasoning.text' && /^anthropic/.test(entry.format) && !entry.signature;
      message.reasoning_details = message.reasoning_details.filter((entry: Loose) => !unsigned(entry));
    }
    const calls = this.#calls.calls();
    // With no finish reason, blank arguments may be ones that never came.
    if (this.state === 'open' && calls.at(-1)?.function.arguments === '') throw unfinished('a call has no arguments');
    if (calls.length) message.tool_calls = calls;
    else if (/^(tool|function)_(calls?|use)$/i.test(finish)) throw unfinished(`finish reason ${finish}, but no call`);
    return { message, stopped, usage: this.#usage };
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
