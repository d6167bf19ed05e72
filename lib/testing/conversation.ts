// Reads a request of either API as one list of turns, so that routing, rules and assertions are each written once.

export type Api = 'chat' | 'responses';

export const apiOf = (path: string): Api | undefined =>
  /\/chat\/completions(\?|$)/.test(path) ? 'chat' : /\/responses(\?|$)/.test(path) ? 'responses' : undefined;

type Content = string | readonly { text?: string; refusal?: string; type?: string }[] | null;

export interface WireMessage {
  role: string;
  content?: Content;
  refusal?: string | null;
  tool_calls?: readonly { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

interface WireItem extends Partial<WireMessage> {
  type?: string;
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: Content;
}

/** A request body as the client sent it. Chat Completions has `messages`; Responses has `input`. */
export interface RequestBody {
  model: string;
  messages?: WireMessage[];
  input?: string | WireItem[];
  instructions?: string;
  tools?: { type: string; name?: string; function?: { name: string; description?: string; parameters?: object } }[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  [field: string]: unknown;
}

export interface Turn {
  role: string;
  text: string;
  calls: { id: string; name: string; args: string }[];
  /** The call that a `tool` turn answers. */
  callId?: string;
  /** Where it stands in the request, as `messages[3]`. */
  at: string;
}

/** Reasoning is left out. Images and files stand as their JSON, so that two conversations about different ones differ. */
function textOf(content: Content = ''): string {
  if (!Array.isArray(content)) return (content as string | null) ?? '';
  return content
    .map((part) => part.text ?? part.refusal ?? (part.type === 'thinking' ? '' : JSON.stringify(part)))
    .join('');
}

function turnOf(message: WireMessage, at: string): Turn {
  try {
    const text = textOf(message.content) || (message.refusal ?? '');
    if (typeof message.role !== 'string' || typeof text !== 'string') throw new TypeError();
    const calls = (message.tool_calls ?? []).map(({ id, function: fn }) => ({ id, name: fn.name, args: fn.arguments }));
    return { role: message.role, text, calls, callId: message.tool_call_id, at };
  } catch {
    throw new TypeError(`${at} is not a well-formed message: ${quote(message)}`);
  }
}

export function turnsOf(
  request: { messages?: readonly WireMessage[] } & Pick<RequestBody, 'input' | 'instructions'>,
): Turn[] {
  const { messages, input, instructions } = request;
  if (Array.isArray(messages)) return messages.map((message, index) => turnOf(message, `messages[${index}]`));
  const items = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  if (!Array.isArray(items)) throw new TypeError('The request has no list of "messages" and no "input".');

  const turns = instructions ? [turnOf({ role: 'system', content: instructions }, 'instructions')] : [];
  for (const [index, item] of (items as WireItem[]).entries()) {
    const at = `input[${index}]`;
    if (item?.type === 'function_call') {
      if (turns.at(-1)?.role !== 'assistant') turns.push({ role: 'assistant', text: '', calls: [], at });
      turns.at(-1)?.calls.push({ id: item.call_id ?? '', name: item.name ?? '', args: item.arguments ?? '' });
    } else if (item?.type === 'function_call_output') {
      turns.push(turnOf({ role: 'tool', content: item.output, tool_call_id: item.call_id }, at));
    } else if ((item?.type ?? 'message') === 'message') {
      turns.push(turnOf(item as WireMessage, at));
    }
  }
  return turns;
}

/** The first user message, which is what tells one conversation from another. */
export const promptOf = (turns: Turn[]): string => turns.find((turn) => turn.role === 'user')?.text ?? '';

/** How many times the model has spoken. Empty turns don't count, because some clients keep them and others don't. */
export const stepOf = (turns: Turn[]): number =>
  turns.filter((turn) => turn.role === 'assistant' && (turn.text.trim() || turn.calls.length)).length;

/** A value as one line of JSON, short enough for an error message. */
export function quote(value: unknown, limit = 160): string {
  const json = JSON.stringify(value) ?? 'nothing';
  return json.length > limit ? `${json.slice(0, limit)}…` : json;
}
