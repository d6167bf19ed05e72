import type { ModelIO } from '../core/index.ts';

const OPEN = '<think>';
const CLOSE = '</think>';

/** Emits streamed content as text, but a leading `<think>` block as reasoning. Call it with no text at the end. */
export function thinkSplitter(emit: NonNullable<ModelIO['emit']>): (text?: string) => void {
  let phase: 'start' | 'thinking' | 'after' | 'text' = 'start';
  /** What may yet turn out to be part of a tag. */
  let held = '';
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
      if (text !== undefined && lead.length < OPEN.length && OPEN.startsWith(lead)) return;
      phase = lead.startsWith(OPEN) ? 'thinking' : 'text';
      if (phase === 'thinking') held = lead.slice(OPEN.length);
    }
    if (phase === 'thinking') {
      const close = held.indexOf(CLOSE);
      const tag = held.lastIndexOf('<');
      const unsure = text !== undefined && tag >= 0 && CLOSE.startsWith(held.slice(tag));
      if (close < 0) return release('reasoning', unsure ? tag : held.length);
      release('reasoning', close, CLOSE.length);
      phase = 'after';
    }
    if (phase === 'after') held = held.trimStart();
    if (held) phase = 'text';
    release('text', held.length);
  };
}
