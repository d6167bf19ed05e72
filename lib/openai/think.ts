import { type ModelIO, THINKING_TAGS } from '../core/index.ts';

/** Emits streamed content as text, but leading blocks such as `<think>` as reasoning. Call it with no text at the end. */
export function thinkSplitter(emit: NonNullable<ModelIO['emit']>): (text?: string) => void {
  let [isText, hasThought] = [false, false];
  /** The tag that ends the block that is open. */
  let close: string | undefined;
  /** What may yet turn out to be part of a tag. */
  let held = '';
  return (text) => {
    if (isText) return text ? emit({ type: 'text', text }) : undefined;
    const isLast = text === undefined;
    held += text ?? '';
    while (true) {
      if (close) {
        const end = held.indexOf(close);
        const tag = held.lastIndexOf(close[0] as string);
        const sure = end >= 0 ? end : !isLast && tag >= 0 && close.startsWith(held.slice(tag)) ? tag : held.length;
        if (sure) emit({ type: 'reasoning', text: held.slice(0, sure) });
        held = held.slice(end < 0 ? sure : end + close.length);
        if (end < 0) return;
        hasThought = true;
      } else if (!isLast && !text.trim()) return;
      const lead = held.trimStart();
      const tags = THINKING_TAGS.find(([open]) => lead.startsWith(open));
      close = tags?.[1];
      if (tags) held = lead.slice(tags[0].length);
      else if (!isLast && THINKING_TAGS.some(([open]) => open.startsWith(lead))) return;
      else break;
    }
    isText = true;
    const rest = hasThought ? held.trimStart() : held;
    if (rest) emit({ type: 'text', text: rest });
  };
}
