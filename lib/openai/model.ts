// The full model: the exchange that `chat` makes, with deadlines, retries, servers' dialects and the Responses API.

import { type Message, type Model, type ModelIO, parseJson, type Reply } from '../core/index.ts';
import { Encoder } from './body.ts';
import { chatWire } from './chat-dialects.ts';
import { deadlines } from './deadline.ts';
import type { Dialect } from './dialect.ts';
import { type Endpoint, endpointOf, type OpenAIOptions } from './endpoint.ts';
import { exchange, type Server } from './exchange.ts';
import { withRetries } from './retry.ts';
import { fetchTransport, type Transport } from './transport.ts';
import type { Loose, WireRequest } from './wire.ts';
import { WireError } from './wire.ts';

export type { OpenAIOptions };

/** A model on any OpenAI-compatible server. */
export const openai = (options: OpenAIOptions = {}): Model => createModel(options, fetchTransport);

export function createModel(options: OpenAIOptions, defaultTransport: () => Transport): Model {
  const endpoint = endpointOf(options);
  const server: Server = {
    headers: endpoint.headers,
    transport: options.fetch ? fetchTransport(options.fetch) : defaultTransport(),
    refused: async (refusal) => (await import('./errors.ts')).errorFor(refusal, endpoint),
    unreachable: (error, url) => networkError(error, url, endpoint),
    parser: streamParser,
    watch: deadlines(options.firstTokenTimeout ?? 900_000, options.idleTimeout ?? 600_000),
  };
  const { stream: streamInBody, ...body } = options.body ?? {};
  const { api, stream = streamInBody !== false, contextWindow } = options;
  const outputCap = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;

  const encoderFor = async (dialect: Dialect) =>
    new Encoder(endpoint, dialect, dialect.api === 'chat' ? chatWire : (await import('./responses.ts')).responses);
  let proven: Encoder | undefined;
  /** Refused reasoning is one conversation's trouble, so its remedy is kept by first message and harms no other. */
  const stripped = new WeakMap<Message, Encoder>();

  async function send(encoder: Encoder, request: WireRequest, { signal, emit }: ModelIO): Promise<Reply> {
    const encoded = encoder.encode(request);
    const url = endpoint.urls[encoder.dialect.api];
    const { message, stopped, usage } = await exchange(server, url, encoded.bytes, encoder.wire.reader(emit), signal);
    encoder.release(encoded);
    // Some servers call a reply complete when the cap has cut it off.
    const capped = usage && usage.outputTokens === outputCap ? 'truncated' : undefined;
    return { message, stopped: stopped ?? capped, usage, origin: endpoint.origin };
  }

  function keep(encoder: Encoder, { messages }: WireRequest): void {
    if (encoder.dialect.strip) stripped.set(messages[0] as Message, encoder);
    else proven = encoder;
  }

  const native = withRetries(options, async (request, io) => {
    if (!proven) {
      const first = await encoderFor({ api: api ?? endpoint.defaultApi, apiChosen: !!api, stream, body });
      proven ??= first;
    }
    const encoder = stripped.get(request.messages[0] as Message) ?? proven;
    return send(encoder, request, io).catch(async (error) => {
      if (!error?.adaptable) throw error;
      const { adapt } = await import('./remedies.ts');
      return adapt({ request, io, body, encoderFor, send, keep }, encoder, error);
    });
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

const LASTING =
  /ENOTFOUND|CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION|INVALID_(ARG|URL|CONSTANT)|Proxy response \(4/;

/** A failure below HTTP. A name that does not resolve, a bad certificate or a proxy's refusal will not pass. */
function networkError(error: Loose, url: URL, endpoint: Endpoint): WireError {
  const cause = error?.cause ?? error;
  const detail = endpoint.redact([cause?.code, cause?.message].filter(Boolean).join(': ') || String(error));
  const advice = 'Check that the server is running, and the base URL and any proxy.';
  const failure = new WireError('network', `The connection to ${url.origin} failed (${detail}). ${advice}`);
  return Object.assign(failure, { passing: !LASTING.test(detail) });
}

const LONG_STREAM = 128;

/** A stream that has proved long gets a faster parser. */
function streamParser(): (text: string) => unknown {
  let [parse, count] = [parseJson, 0];
  return (text) => {
    if (++count === LONG_STREAM)
      import('./repeats.ts').then(
        ({ repeatParser }) => (parse = repeatParser()),
        () => {},
      );
    return parse(text);
  };
}
