import { parseJson } from '../core/index.ts';

/** Splits server-sent events, however their text is chunked. Data that is not JSON, such as `[DONE]`, arrives as a string. */
export function sseParser(onData: (data: unknown, isError: boolean) => void, parse: (text: string) => unknown) {
  let [partial, event, afterCr, sawField] = ['', '', false, false];
  /** Data lines that are not JSON by themselves, held until their event ends. */
  let held = '';

  function take(line: string): void {
    sawField ||= /^(data|event|error|id|retry)?:/.test(line);
    if (line.startsWith('data:')) {
      // A line that is whole JSON is an event by itself: some servers leave out the blank line.
      const text = line.slice(5);
      const data = held ? undefined : text.length < 9 && text.trim() === '[DONE]' ? '[DONE]' : parse(text);
      if (data === undefined) held += text.trim() && `${text}\n`;
      else if (event !== 'ping') onData(data, event === 'error');
    } else if (!line) {
      const text = held.trim();
      if (text && event !== 'ping') onData(parseJson(text) ?? text, event === 'error');
      held = event = '';
    } else if (line.startsWith('event:')) event = line.slice(6).trim();
    // Servers that fail in mid-stream have been seen to use a field of their own, or no framing at all.
    else if (/^(error:|\{\s*"error")/.test(line)) onData(parseJson(line.replace(/^error:/, '')) ?? line, true);
  }

  return {
    /** Whether the text so far is an event stream, or the start of one. */
    isFramed: () => sawField || /^(:|data:|event|(d|da|dat|data|e|ev|eve|even)$)/.test(partial),

    /** Gives the number of characters that wait for the end of a line or an event. */
    push(chunk: string): number {
      let text = afterCr && chunk[0] === '\n' ? chunk.slice(1) : chunk;
      afterCr = chunk.endsWith('\r');
      if (text.includes('\r')) text = text.replace(/\r\n?/g, '\n');
      let start = 0;
      for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
        const line = partial + text.slice(start, end);
        partial = '';
        start = end + 1;
        take(line);
      }
      partial += text.slice(start);
      return partial.length + held.length;
    },
  };
}
