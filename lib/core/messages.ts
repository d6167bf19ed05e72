// Histories are plain Chat Completions messages. Once in a history, a message never changes.

export interface ContentPart {
  readonly type: string;
  readonly text?: string;
}

export type Content = string | readonly ContentPart[];

export interface ToolCall {
  readonly id: string;
  readonly type: 'function';
  readonly function: { readonly name: string; readonly arguments: string };
}

/** May also hold a provider's reasoning fields, under the provider's own names. */
export interface AssistantMessage {
  readonly role: 'assistant';
  readonly content?: Content | null;
  readonly tool_calls?: readonly ToolCall[];
}

export type Message =
  | { readonly role: 'system' | 'developer' | 'user'; readonly content: Content }
  | { readonly role: 'tool'; readonly tool_call_id: string; readonly content: Content }
  | AssistantMessage;

/** What a message says to its reader: its text, less any reasoning. */
export function textOf({ role, content }: Message): string {
  const text =
    typeof content === 'string'
      ? content
      : (content ?? []).map((part) => (part.type === 'text' ? part.text : '')).join('');
  return role === 'assistant' ? withoutThinking(text) : text;
}

/** Only a leading block is reasoning. Some chat templates open it in the prompt, so the first tag may be missing. */
function withoutThinking(text: string): string {
  const close = text.indexOf('</think>');
  const before = close < 0 ? text : text.slice(0, close);
  const after = close < 0 ? '' : text.slice(close + '</think>'.length);
  const thought =
    /^\s*<think>/.test(before) || (before.endsWith('\n') && after.startsWith('\n') && !before.includes('<think>'));
  return thought ? after.trimStart() : text;
}

const NOTE = '<runtime-note>';

/** The runtime speaks in marked user messages, because many chat templates refuse a second system message. */
export const note = (text: string): Message => ({ role: 'user', content: `${NOTE}${text}</runtime-note>` });

/** Whether the user wrote this message. */
export const isRequest = (message: Message): boolean => message.role === 'user' && !textOf(message).startsWith(NOTE);
