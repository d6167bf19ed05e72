// Every contender reaches the model through this one `fetch`, so all are limited and counted alike.

import type { Message } from 'deeploop';
import type { RequestBody } from 'deeploop/testing';
import { request } from 'undici';

export interface Endpoint {
  baseURL: string;
  model: string;
  /** Only the meter has it, so no contender can leak it. */
  apiKey?: string;
  /** Added to every request. */
  body?: Record<string, unknown>;
}

export interface Exchange {
  request: RequestBody;
  reply?: Extract<Message, { role: 'assistant' }>;
  usage?: { prompt_tokens?: number; completion_tokens?: number };
  error?: string;
}

/** These say nothing about a contender: the key, the quota, the address or the server is at fault. */
const OUTAGES = [401, 402, 403, 404, 408, 429, 502, 503, 504];

export function meter(endpoint: Endpoint, maxCalls: number) {
  const { baseURL, apiKey, body } = endpoint;
  const stop = new AbortController();
  const exchanges: Exchange[] = [];
  const redact = (text: string) => (apiKey && apiKey.length > 6 ? text.replaceAll(apiKey, '[redacted]') : text);
  const state: { outage?: string } = {};

  function halt(reason: string, isOutage = false): never {
    if (isOutage && !stop.signal.aborted) state.outage = reason;
    stop.abort(new Error(reason));
    throw stop.signal.reason;
  }

  const fetch: typeof globalThis.fetch = async (_url, init) => {
    const exchange: Exchange = { request: { ...(await new Response(init?.body).json()), ...body } };
    stop.signal.throwIfAborted();
    if (exchanges.length >= maxCalls) halt(`It reached the limit of ${maxCalls} model calls.`);
    exchanges.push(exchange);

    const url = new URL(baseURL);
    url.pathname = `${url.pathname.replace(/\/+$/, '')}/chat/completions`;
    const [status, text] = await request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify(exchange.request),
      signal: stop.signal,
      headersTimeout: 0, // a slow model may think for as long as the run may last
    })
      .then(async (response) => [response.statusCode, redact(await response.body.text())] as const)
      .catch((error) => halt(`${url.origin} cannot be reached: ${error.message || error.code}`, true));

    if (status === 200 && text.trimStart().startsWith('{')) {
      const { choices, usage } = JSON.parse(text);
      Object.assign(exchange, { reply: choices?.[0]?.message, usage });
    }
    if (!exchange.reply) {
      exchange.error = `${url.origin} answered ${status}: ${text.slice(0, 500)}`;
      // A first request holds nothing that the model wrote, so its refusal is a fault of the settings.
      if (OUTAGES.includes(status) || (status < 500 && exchanges.length === 1)) halt(exchange.error, true);
    }
    return new Response(text, { status, headers: { 'content-type': 'application/json' } });
  };

  return { fetch, exchanges, stop, state };
}
