import { type ModelIO, THINKING_TAGS } from '../core/index.ts';

const OPENINGS = THINKING_TAGS.map((tag) => `<${tag}>`);

/** Emits streamed content as text, but a leading `<think>` block as reasoning. Call it with no text at the end. */
export function thinkSplitter(emit: NonNullable<ModelIO['emit']>): (text?: string) => void {
  let phase: 'start' | 'thinking' | 'after' | 'text' = 'start';
  /** What may yet turn out to be part of a tag. */
  let held = '';
  let closing = '';
  const release = (type: 'text' | 'reasoning', length: number, skip = 0) => {
    if (length > 0) emit({ type, text: held.slice(0, length) });
    held = held.slice(length + skip);
  };
  return (text) => {
    if (phase === 'text') return text ? emit({ type: 'text', text }) : undefined;
    held += text ?? '';
    if (phase === 'start' && text !== undefined && !text.trim()) return;
    if (phase === 'start') {
      const lead = held.trimStart();
      if (text !== undefined && OPENINGS.some((tag) => tag !== lead && tag.startsWith(lead))) return;
      const opening = OPENINGS.find((tag) => lead.startsWith(tag));
      phase = opening ? 'thinking' : 'text';
      if (opening) [held, closing] = [lead.slice(opening.length), opening.replace('<', '</')];
    }
    if (phase === 'thinking') {
      const close = held.indexOf(closing);
      const tag = held.lastIndexOf('<');
      const unsure = text !== undefined && tag >= 0 && closing.startsWith(held.slice(tag));
      if (close < 0) return release('reasoning', unsure ? tag : held.length);
      release('reasoning', close, closing.length);
      phase = 'after';
    }
    if (phase === 'after') held = held.trimStart();
    if (held) phase = 'text';
    release('text', held.length);
  };
}
