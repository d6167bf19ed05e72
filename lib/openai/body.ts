// Request bodies. Each request of a conversation extends the last, so its bytes are kept and only new messages are encoded.

import type { JsonSchema, Message, ToolSpec } from '../core/index.ts';
import type { Dialect } from './dialect.ts';
import type { Endpoint } from './endpoint.ts';
import { toolSchema } from './tool-schema.ts';
import type { Wire, WireRequest } from './wire.ts';

const utf8 = new TextEncoder();

/** One conversation's last request. */
export class Body {
  system: string | undefined;
  tools: readonly ToolSpec[] | undefined;
  readonly messages: Message[] = [];
  /** Where the head ends, and then each message. */
  readonly ends: number[] = [];
  #buffer = new Uint8Array(4096);
  #length = 0;

  get bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.#length);
  }

  /** Writes after the last of `ends`, and gives the new end. */
  write(text: string): number {
    const start = this.ends.at(-1) ?? 0;
    while (true) {
      const { read, written } = utf8.encodeInto(text, this.#buffer.subarray(start));
      this.#length = start + written;
      if (read === text.length) return this.#length;
      const larger = new Uint8Array(Math.max(this.#buffer.length * 2, start + text.length + 64));
      larger.set(this.#buffer.subarray(0, start));
      this.#buffer = larger;
    }
  }
}

/** Writes requests in one dialect. */
export class Encoder {
  readonly dialect: Dialect;
  readonly wire: Wire;
  /** The optional parameters that are sent. */
  readonly parameters: Record<string, unknown>;
  readonly #endpoint: Endpoint;
  readonly #heads = new WeakMap<object, string>();
  /** By first message, so that a body lives only as long as its conversation. */
  readonly #bodies = new WeakMap<Message, Body>();

  constructor(endpoint: Endpoint, dialect: Dialect, wire: Wire) {
    this.#endpoint = endpoint;
    this.dialect = dialect;
    this.wire = wire;
    const parameters = Object.entries({ ...this.wire.defaults(dialect.stream), ...dialect.body });
    this.parameters = Object.fromEntries(parameters.filter(([, value]) => value !== undefined));
  }

  /** The body is the caller's until it is released, since the transport may still be reading its bytes. */
  encode({ system, tools, messages, origins, format }: WireRequest): Body {
    const first = messages[0] as Message;
    const body = this.#bodies.get(first) ?? new Body();
    this.#bodies.delete(first);

    let same = 0;
    if (body.system === system && body.tools === tools) {
      while (same < messages.length && body.messages[same] === messages[same]) same++;
    } else {
      Object.assign(body, { system, tools }).ends.length = 0;
      body.ends.push(
        body.write(this.#head(tools, format) + (system && this.#items({ role: 'system', content: system }, true))),
      );
    }
    body.messages.length = same;
    body.ends.length = same + 1;

    const { strip, alternate } = this.dialect;
    for (let index = same; index < messages.length; index++) {
      const message = messages[index] as Message;
      const origin = origins?.get(message);
      const own = origin ? origin === this.#endpoint.origin && strip !== 'all' : !strip;
      const gap = alternate && index > 0 && message.role === 'user' && messages[index - 1]?.role !== 'assistant';
      const items =
        (gap ? `${this.#items({ role: 'assistant', content: 'OK.' }, true)},` : '') + this.#items(message, own);
      body.ends.push(body.write(items && (index > 0 || system) ? `,${items}` : items));
      body.messages.push(message);
    }
    body.write(']}');
    return body;
  }

  release(body: Body): void {
    if (body.messages[0]) this.#bodies.set(body.messages[0], body);
  }

  #items(message: Message, own: boolean): string {
    return stringify(this.wire.items(message, own, this.dialect)).slice(1, -1);
  }

  /** Everything up to the opening bracket of the history, which comes last. A `format` needs its own `tools` list. */
  #head(tools: readonly ToolSpec[], schema: JsonSchema | undefined): string {
    if (!this.#heads.has(tools)) {
      const { model } = this.#endpoint;
      const { stream } = this.dialect;
      const format = schema && {
        response_format: { type: 'json_schema', json_schema: { name: 'reply', strict: true, schema } },
      };
      const fields = this.wire.fields({ ...this.parameters, ...format });
      const { tools: hosted = [], tool_choice, parallel_tool_calls, ...rest } = fields;
      const offered = tools.map((spec) =>
        this.wire.tool({ ...spec, parameters: toolSchema(spec.parameters, this.dialect.plainSchemas) }),
      );
      // Servers refuse an empty list of tools, and the options that go with one.
      const toolFields = offered.length > 0 && { tools: offered.concat(hosted), tool_choice, parallel_tool_calls };
      this.#heads.set(
        tools,
        `${stringify({ model, ...rest, stream, ...toolFields }).slice(0, -1)},"${this.wire.list}":[`,
      );
    }
    return this.#heads.get(tools) as string;
  }
}

/** Half of a surrogate pair, once in a history, would make strict servers refuse every later request. */
function stringify(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes('\\ud')
    ? JSON.stringify(value, (_, item) => (typeof item === 'string' ? item.toWellFormed() : item))
    : json;
}
