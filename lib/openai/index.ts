import type { Model, ModelIO, ModelRequest, Reply } from '../core/index.ts';
import { Encoder } from './body.ts';
import { remedies } from './dialect.ts';
import { endpointOf, type OpenAIOptions } from './endpoint.ts';
import { WireError } from './errors.ts';
import { Exchange } from './exchange.ts';
import { fetchTransport, type Transport } from './transport.ts';

export type { OpenAIOptions };

/** A model on any OpenAI-compatible server. */
export const openai = (options: OpenAIOptions = {}): Model => createModel(options, fetchTransport);

const MAX_ADAPTATIONS = 8;
/** A server that asks for a longer wait, in milliseconds, fails the run instead. It can be resumed. */
const MAX_WAIT = 120_000;

export function createModel(options: OpenAIOptions, defaultTransport: () => Transport): Model {
  const endpoint = endpointOf(options);
  const transport = options.fetch ? fetchTransport(options.fetch) : defaultTransport();
  const { api, body: { stream, ...body } = {}, contextWindow, maxRetries = 3, retryDelay = 500 } = options;
  const outputCap = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
  let proven = new Encoder(endpoint, {
    api: api ?? (endpoint.isOpenAI ? 'responses' : 'chat'),
    apiChosen: !!api,
    body,
  });

  async function model(request: ModelRequest, { signal, emit }: ModelIO): Promise<Reply> {
    let encoder = proven;
    for (let retries = 0, adaptations = 0; ; ) {
      const { wire } = encoder;
      const encoded = encoder.encode(request);
      try {
        const exchange = new Exchange(endpoint, endpoint.url(wire.path), wire.reader(emit));
        const { message, stopped, usage } = await exchange.send(transport, encoded.bytes, signal);
        encoder.release(encoded);
        if (adaptations) proven = encoder;
        // Some servers call a reply complete when the cap has cut it off.
        const capped = usage && usage.outputTokens === outputCap;
        return { message, stopped: stopped ?? (capped ? 'truncated' : undefined), usage, origin: endpoint.origin };
      } catch (error) {
        if (!(error instanceof WireError)) throw error;
        const adapted = adaptations < MAX_ADAPTATIONS && adapt(encoder, error, request, encoded.bytes);
        const delay = adapted
          ? 0
          : Math.ceil(error.wait ?? Math.min(retryDelay * 2 ** retries, 8000) * (1 - Math.random() / 4));
        if (adapted) {
          encoder = adapted;
          adaptations++;
        } else if (!error.passing || retries >= maxRetries || delay > MAX_WAIT) {
          if (error.passing)
            error.message += ` Gave up after attempt ${retries + 1}; resume the run ${error.wait ? `in ${Math.ceil(delay / 1000)} s` : 'later'}.`;
          throw error;
        } else retries++;
        emit?.({ type: 'retry', reason: error.message, delay });
        await sleep(delay, signal);
      }
    }
  }

  /** The first remedy for a refusal that really changes the request. */
  function adapt(encoder: Encoder, error: WireError, request: ModelRequest, refused: Uint8Array): Encoder | undefined {
    // Chat templates report what they dislike as a 500.
    if (
      error.kind !== 'bad_request' &&
      !(error.status === 500 && /templat|jinja|raise_exception|alternat|grammar|cannot pass/i.test(error.body))
    )
      return;
    for (const dialect of remedies(encoder.dialect, error.body, Object.keys(encoder.parameters), body)) {
      const candidate = new Encoder(endpoint, dialect);
      const { bytes } = candidate.encode(request);
      if (bytes.length !== refused.length || bytes.some((byte, i) => byte !== refused[i])) return candidate;
    }
  }

  return Object.assign(model, { id: endpoint.model, contextWindow });
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      if (signal.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener('abort', wake);
  });
}
