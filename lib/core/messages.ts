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

/** The tags around reasoning that arrives in the content: `think` for most models, `thought` for Gemma. */
export const THINKING_TAGS = ['think', 'thinking', 'thought'];

/** Only a leading block is reasoning. Some chat templates open it in the prompt, so the first tag may be missing. */
function withoutThinking(text: string): string {
  const opened = /^\s*<(\w+)>/.exec(text)?.[1] ?? '';
  const tag = THINKING_TAGS.includes(opened) ? opened : 'think';
  const close = text.indexOf(`</${tag}>`);
  const before = close < 0 ? text : text.slice(0, close);
  const after = close < 0 ? '' : text.slice(close + `</${tag}>`.length);
  const thought = tag === opened || (before.endsWith('\n') && after.startsWith('\n') && !before.includes('<think>'));
  return thought ? after.trimStart() : text;
}

export const isSystem = ({ role }: Message): boolean => role === 'system' || role === 'developer';

export const callsOf = (message: Message): readonly ToolCall[] =>
  (message.role === 'assistant' && message.tool_calls) || [];

/** The names that every provider takes, for a tool that is offered and for a call in a history. */
export const NAME = /^[\w-]{1,64}$/;

/** An invented name such as `browser.open` would make OpenAI and Bedrock refuse every later request. */
export function withSafeNames(message: Message): Message {
  if (callsOf(message).every((call) => NAME.test(call.function.name))) return message;
  const tool_calls = callsOf(message).map((call) => {
    const name = `${call.function.name}`.replace(/[^\w-]/g, '_').slice(0, 64);
    return { ...call, function: { ...call.function, name } };
  });
  return { ...message, tool_calls } as Message;
}

const NOTE = '<runtime-note>';

/** The runtime speaks in marked user messages, because many chat templates refuse a second system message. */
export const note = (text: string): Message => ({ role: 'user', content: `${NOTE}${text}</runtime-note>` });

/** Whether the user wrote this message. */
export const isRequest = (message: Message): boolean => message.role === 'user' && !textOf(message).startsWith(NOTE);
