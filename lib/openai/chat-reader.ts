// Chat Completions replies, streamed or whole.

import type { ModelIO, Reply, Tokens } from '../core/index.ts';
import { CallAssembler } from './tool-calls.ts';
import { asText, type Loose, type Reader, ReportedError, tokensOf, unfinished } from './wire.ts';

const FAILED = /error|resource|malformed|abort|cancel|time.?out|incomplete|repetition|context_window|^other$/i;

/** A frame with no choices is an error if it reads like one. Others carry usage, or a gateway's own notes. */
const isError = (event: Loose): boolean =>
  !!(event[0]?.error || event.detail || typeof event.message === 'string' || (event.object ?? event.type) === 'error');

export class ChatReader implements Reader {
  state: Reader['state'] = 'open';
  /** Streams the content. */
  protected show: ((text?: string) => void) | undefined;
  readonly #calls = new CallAssembler();
  #text = '';
  #refusal = '';
  #finish = '';
  #usage: Tokens | undefined;
  #sawDelta = false;
  #hasOldCall = false;

  constructor(emit: ModelIO['emit']) {
    this.show = emit && ((text) => text && emit({ type: 'text', text }));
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
      const more = this.delta(message ?? choice.delta ?? {}, !!message);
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

  protected delta(delta: Loose, whole: boolean): number {
    let added = 0;
    const { refusal, tool_calls } = delta;
    const content = asText(delta.content);
    if (typeof content === 'string') added += this.#addText(content);
    else if (Array.isArray(content)) for (const part of content) added += this.part(part);
    // The form of a call that OpenAI has retired, and that no request of ours asks for.
    if (delta.function_call?.name) this.#hasOldCall = true;
    if (refusal) this.#refusal += refusal;
    if (tool_calls) for (const call of tool_calls) added += this.#calls.add(call, whole);
    return added + (refusal?.length ?? 0);
  }

  #addText(text: string): number {
    this.#text += text;
    this.show?.(text);
    return text.length;
  }

  protected part(part: Loose): number {
    if (part?.type === 'refusal') this.#refusal += part.refusal;
    return this.#addText(asText(part?.text ?? (typeof part === 'object' ? '' : part)));
  }

  reply(): Reply {
    const finish = this.#finish;
    if (FAILED.test(finish)) throw unfinished(`finish reason ${finish}`);
    const refused = this.#refusal || /filter|sensitive|safety|refus|recitation|prohibited|blocklist/i.test(finish);
    const stopped = refused ? 'refused' : /length|max_.*tokens/i.test(finish) ? 'truncated' : undefined;

    const message: Loose = { role: 'assistant', content: this.#refusal || this.#text || null };
    const calls = this.#calls.calls();
    // With no finish reason, blank arguments may be ones that never came.
    if (this.state === 'open' && calls.at(-1)?.function.arguments === '') throw unfinished('a call has no arguments');
    if (calls.length) message.tool_calls = calls;
    else if (this.#hasOldCall || /^(tool|function)_(calls?|use)$/i.test(finish))
      throw unfinished(`finish reason ${finish}, but no call`);
    return { message, stopped, usage: this.#usage };
  }
}
