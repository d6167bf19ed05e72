// A request with no `tools`: they are listed in the system prompt, past calls are JSON, and results are user messages.
// So it needs nothing of a chat template but the three plain roles.

import {
  type Guide,
  type JsonSchema,
  type Message,
  type ModelRequest,
  mapSchema,
  type ToolSpec,
  textOf,
} from '../core/index.ts';
import { type Loose, toolSchema, type WireRequest } from './wire.ts';

/** The answer is written as one more call, under a name that no tool has. */
export function answerName({ tools }: ModelRequest): string {
  let name = 'final_answer';
  while (tools.some((tool) => tool.name === name)) name += '_';
  return name;
}

/** A tool that an inner plugin has taken out of the request is closed, and with no tool left the answer is open. */
export function openChoices({ tools, guide = {} }: ModelRequest): Guide & { tools: readonly ToolSpec[] } {
  const open = guide.tools?.filter(({ name }) => tools.some((tool) => tool.name === name)) ?? tools;
  return { tools: open, answer: open.length ? guide.answer : guide.answer || undefined };
}

export function guidedRequest(request: ModelRequest): WireRequest {
  const { tools, answer = { type: 'string' } } = openChoices(request);
  const final = answerName(request);
  const choices = tools.map(({ name, parameters }) => choice(name, enforceable(toolSchema(parameters))));
  if (answer) {
    const { type, properties, ...rest } = toolSchema(answer);
    choices.push(
      choice(
        final,
        object({ answer: enforceable({ ...rest, type: answer.type, properties: answer.properties && properties }) }),
      ),
    );
  }
  const listing = [
    'Reply with one JSON object: {"name": <tool>, "arguments": {…}}. The tool then runs, and you get its result. Tools:',
    ...request.tools.map(signature),
    `- ${final}(answer): Ends your work. The answer is all that the user sees.`,
  ];
  return {
    system: [request.system, listing.join('\n')].filter(Boolean).join('\n\n'),
    messages: plainHistory(request.messages, final),
    tools: [],
    format: { anyOf: choices },
  };
}

const object = (properties: Record<string, unknown>): JsonSchema => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

const choice = (name: string, parameters: JsonSchema): JsonSchema =>
  object({ name: { const: name }, arguments: parameters });

/**
 * Keeps the keywords that every server's grammar knows. llama.cpp refuses a whole request over one unanchored `pattern`
 * or a large bound. The arguments are validated against the full schema afterwards.
 */
const enforceable = (schema: JsonSchema): JsonSchema =>
  mapSchema(schema, ({ type, properties, required, items, oneOf, anyOf = oneOf, ...rest }: Loose) => {
    if ('const' in rest || rest.enum) return { enum: rest.enum ?? [rest.const] };
    const named = Object.keys(properties ?? {}).length > 0;
    if (anyOf && !named) return { anyOf };
    const small = (bound: number) => (bound <= 100 ? bound : undefined);
    return {
      type,
      properties,
      required: properties && required,
      items: type === 'array' && (rest.prefixItems || Array.isArray(items) || !items) ? {} : items,
      additionalProperties: rest.patternProperties ? true : (rest.additionalProperties ?? (properties && false)),
      minItems: small(rest.minItems),
      maxItems: small(rest.maxItems),
    };
  });

/** As `- read(path: string, lines?: integer): Reads a file.`, which is a third of the tokens of its JSON Schema. */
function signature({ name, description, parameters }: ToolSpec): string {
  return `- ${name}(${fieldsOf(toolSchema(parameters))})${description && `: ${description}`}`;
}

function fieldsOf({ properties = {}, required = [] }: Loose): string {
  const field = ([key, schema]: [string, Loose]) => `${key}${required.includes(key) ? '' : '?'}: ${typeOf(schema)}`;
  return Object.entries(properties).map(field).join(', ');
}

function typeOf(schema: Loose): string {
  const {
    type = 'any',
    properties,
    required,
    items,
    additionalProperties,
    description,
    oneOf,
    anyOf = oneOf,
    enum: values,
    ...rest
  } = schema;
  const shape =
    values?.map((value: unknown) => JSON.stringify(value)).join(' | ') ??
    anyOf?.map(typeOf).join(' | ') ??
    (properties ? `{${fieldsOf(schema)}}` : items ? `[${typeOf(items)}, …]` : [type].flat().join(' | '));
  const limits = Object.entries(rest).filter(([key, value]) => key !== 'title' && !(Math.abs(value as number) > 1e15));
  const remarks = [description, ...limits.map(([key, value]) => `${key} ${JSON.stringify(value)}`)].filter(Boolean);
  return remarks.length ? `${shape} (${remarks.join('; ')})` : shape;
}

/** Roles alternate, since many templates refuse two user messages in a row. */
function plainHistory(messages: readonly Message[], final: string): Message[] {
  const plain: Message[] = [];
  const names = new Map<string, string>();
  const written = (name: string, json: string) => `{"name": "${name}", "arguments": ${json}}`;
  for (const message of messages) {
    if (message.role === 'assistant') {
      const calls = (message.tool_calls ?? []).map(({ id, function: call }) => {
        names.set(id, call.name);
        return written(call.name, call.arguments);
      });
      const content = calls.join('\n') || written(final, `{"answer": ${JSON.stringify(textOf(message))}}`);
      plain.push({ role: 'assistant', content });
      continue;
    }
    const content =
      message.role === 'tool' ? `Result of ${names.get(message.tool_call_id)}:\n${textOf(message)}` : message.content;
    const before = plain.at(-1)?.role === 'user' ? plain.pop()?.content : undefined;
    plain.push({ role: 'user', content: before ? joined(before, content) : content });
  }
  return plain;
}

type Content = NonNullable<Message['content']>;

function joined(first: Content, second: Content): Content {
  if (typeof first === 'string' && typeof second === 'string') return `${first}\n\n${second}`;
  return [first, second].flatMap((content) =>
    typeof content === 'string' ? { type: 'text', text: content } : content,
  );
}
