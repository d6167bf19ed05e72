import type { OpenAIOptions } from './endpoint.ts';
import type { Send } from './wire.ts';
import { WireError } from './wire.ts';

const MAX_BACKOFF = 30_000;
/** A server that asks for a longer wait fails the run instead. It can be resumed. */
const MAX_WAIT = 120_000;

/** Repeats a request that can succeed later, after the server's wait or a growing one with jitter. */
export function withRetries({ maxRetries = 3, retryDelay = 500 }: OpenAIOptions, send: Send): Send {
  return async (request, io) => {
    for (let retries = 0; ; retries++) {
      try {
        return await send(request, io);
      } catch (error) {
        if (!(error instanceof WireError && error.passing)) throw error;
        const growth = error.kind === 'rate_limit' ? 4 : 2;
        const backoff = Math.min(retryDelay * growth ** retries, MAX_BACKOFF) * (1 - Math.random() / 4);
        const delay = Math.ceil(error.wait ?? backoff);
        if (!(retries < maxRetries && delay <= MAX_WAIT)) {
          const when = error.wait ? `in ${Math.ceil(delay / 1000)} s` : 'later';
          error.message += ` Gave up after attempt ${retries + 1}; resume the run ${when}.`;
          throw error;
        }
        io.emit?.({ type: 'retry', reason: error.message, delay });
        await sleep(delay, io.signal);
      }
    }
  };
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
