import type { Message, Model, ModelIO, Reply } from '../core/index.ts';
import { Encoder } from './body.ts';
import { endpointOf, type OpenAIOptions } from './endpoint.ts';
import { WireError } from './errors.ts';
import { Exchange } from './exchange.ts';
import { withRetries } from './retry.ts';
import { fetchTransport, type Transport } from './transport.ts';
import type { WireRequest } from './wire.ts';

export type { OpenAIOptions };

/** A model on any OpenAI-compatible server. */
export const openai = (options: OpenAIOptions = {}): Model => createModel(options, fetchTransport);

const MAX_ADAPTATIONS = 8;

export function createModel(options: OpenAIOptions, defaultTransport: () => Transport): Model {
  const endpoint = endpointOf(options);
  const transport = options.fetch ? fetchTransport(options.fetch) : defaultTransport();
  const { stream: streamInBody, ...body } = options.body ?? {};
  const { api, stream = streamInBody !== false, contextWindow } = options;
  const outputCap = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;

  let proven = new Encoder(endpoint, { api: api ?? endpoint.defaultApi, apiChosen: !!api, stream, body });
  /** Refused reasoning is one conversation's trouble, so its remedy is kept by first message and harms no other. */
  const stripped = new WeakMap<Message, Encoder>();

  async function send(encoder: Encoder, request: WireRequest, { signal, emit }: ModelIO): Promise<Reply> {
    const encoded = encoder.encode(request);
    const exchange = new Exchange(endpoint, endpoint.urls[encoder.dialect.api], encoder.wire.reader(emit));
    const { message, stopped, usage } = await exchange.send(transport, encoded.bytes, signal);
    encoder.release(encoded);
    // Some servers call a reply complete when the cap has cut it off.
    const capped = usage && usage.outputTokens === outputCap ? 'truncated' : undefined;
    return { message, stopped: stopped ?? capped, usage, origin: endpoint.origin };
  }

  /** Tries the remedies for a refusal in turn. One that leaves the same complaint is undone; one that works is kept. */
  async function adapt(refused: Encoder, error: unknown, request: WireRequest, io: ModelIO, depth = 0): Promise<Reply> {
    if (!(error instanceof WireError && error.adaptable) || depth >= MAX_ADAPTATIONS) throw error;
    const { remedies } = await import('./remedies.ts');
    for (const dialect of remedies(refused.dialect, error, Object.keys(refused.parameters))) {
      const encoder = new Encoder(endpoint, dialect);
      if (encoder.writesTheSame(refused, request)) continue;
      io.emit?.({ type: 'retry', reason: error.message, delay: 0 });
      try {
        const reply = await send(encoder, request, io);
        if (dialect.strip) stripped.set(request.messages[0] as Message, encoder);
        else proven = encoder;
        const dropped = Object.keys(body).filter((name) => body[name] !== dialect.body[name]);
        if (dropped.length)
          io.emit?.({ type: 'warning', message: `The server refused ${dropped.join(', ')}, as given.` });
        return reply;
      } catch (next) {
        if ((next as WireError)?.message !== error.message) return adapt(encoder, next, request, io, depth + 1);
      }
    }
    throw error;
  }

  const native = withRetries(options, (request, io) => {
    const encoder = stripped.get(request.messages[0] as Message) ?? proven;
    return send(encoder, request, io).catch((error) => adapt(encoder, error, request, io));
  });

  const model: Model & { guided: boolean } = Object.assign(
    (request: WireRequest, io: ModelIO) =>
      (request.guide ? options.guided !== false : model.guided && request.tools.length > 0)
        ? import('./guided.ts').then(({ askGuided }) => askGuided(model, native, request, io))
        : native(request, io),
    { id: endpoint.model, contextWindow, guided: !!options.guided },
  );
  return model;
}
