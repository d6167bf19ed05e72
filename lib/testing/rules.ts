// What the strictest providers refuse. A client that passes here is not relying on one server's leniency.
import { quote, type RequestBody, type Turn } from './conversation.ts';

export const rules = [
  'unanswered_call',
  'orphaned_result',
  'duplicate_id',
  'invalid_arguments',
  'late_system',
  'empty_message',
  'no_user_message',
  'invalid_tools',
  'invalid_request',
] as const;

export type Rule = (typeof rules)[number];
type Breach = [rule: Rule, param: string, problem: string];

const roles = ['system', 'developer', 'user', 'assistant', 'tool'];

function isJsonObject(text: unknown): boolean {
  try {
    return typeof text === 'string' && text.trimStart().startsWith('{') && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

function* historyBreaches(turns: Turn[]): Generator<Breach> {
  const madeAt = new Map<string, string>();
  const open = new Set<string>();
  function* unanswered(): Generator<Breach> {
    for (const id of open)
      yield ['unanswered_call', madeAt.get(id) ?? '', `makes call ${quote(id)}, but no result follows it`];
    open.clear();
  }

  for (const [index, { role, text, calls, callId = '', at }] of turns.entries()) {
    if (!roles.includes(role)) yield ['invalid_request', at, `has the unknown role ${quote(role)}`];
    if (role !== 'tool' && open.size) yield* unanswered();
    if (role === 'tool' && !open.delete(callId)) {
      yield ['orphaned_result', at, `answers call ${quote(callId)}, which is not an open call of the turn before it`];
    }
    if (index > 0 && (role === 'system' || role === 'developer')) {
      yield ['late_system', at, `is a ${role} message, and only the first message may be one`];
    }
    if (!text && !calls.length) yield ['empty_message', at, `is an empty ${role} message`];
    for (const { id, name, args } of calls) {
      if (!id || !name) yield ['invalid_request', at, 'has a call with no id or no name'];
      if (madeAt.has(id)) yield ['duplicate_id', at, `repeats the call id ${quote(id)} of ${madeAt.get(id)}`];
      if (!isJsonObject(args))
        yield ['invalid_arguments', at, `calls ${name} with ${quote(args)}, not a JSON object as text`];
      madeAt.set(id, at);
      open.add(id);
    }
  }
  yield* unanswered();
}

export function* breaches(request: RequestBody, turns: Turn[]): Generator<Breach> {
  if (!request.model) yield ['invalid_request', 'model', 'is missing'];
  if (request.stream_options && !request.stream) yield ['invalid_request', 'stream_options', 'needs "stream": true'];
  if (request.previous_response_id)
    yield ['invalid_request', 'previous_response_id', 'names a response, but none are stored'];

  if (request.messages && request.tools?.length === 0)
    yield ['invalid_tools', 'tools', 'is an empty list; leave it out'];
  const names = new Set<string>();
  for (const [index, tool] of (request.tools ?? []).entries()) {
    if (tool.type !== 'function') continue;
    const name = (request.messages ? tool.function?.name : tool.name) ?? '';
    if (!/^[\w-]{1,64}$/.test(name) || names.has(name)) {
      yield [
        'invalid_tools',
        `tools[${index}]`,
        `is named ${quote(name)}; a name is unique and matches [a-zA-Z0-9_-]{1,64}`,
      ];
    }
    names.add(name);
  }

  const emptyCalls = request.messages?.findIndex((message) => message.tool_calls?.length === 0) ?? -1;
  if (emptyCalls >= 0) yield ['invalid_request', `messages[${emptyCalls}]`, 'has an empty "tool_calls"; leave it out'];
  yield* historyBreaches(turns);
  if (!turns.some((turn) => turn.role === 'user')) {
    yield ['no_user_message', request.messages ? 'messages' : 'input', 'has no user message'];
  }
}
