// The plain model: Chat Completions over fetch, with no retries and no knowledge of any one server.

import type { Model, ToolSpec } from '../core/index.ts';
import { ChatReader } from './chat-reader.ts';
import { exchange, type Server } from './exchange.ts';
import { fetchTransport } from './transport.ts';
import { WireError } from './wire.ts';

export interface ChatOptions {
  model: string;
  /** Such as `http://localhost:8080/v1`. */
  baseURL: string;
  apiKey?: string;
  headers?: Record<string, string>;
  /** More fields for each request, such as `temperature`. */
  body?: Record<string, unknown>;
  fetch?: typeof fetch;
  /** In tokens. */
  contextWindow?: number;
}

export const WITH_USAGE = { stream_options: { include_usage: true } };
export const asFunction = (spec: ToolSpec) => ({ type: 'function', function: spec });

export function headersFor(apiKey: string | undefined, more: ChatOptions['headers'] = {}): Record<string, string> {
  const headers: Record<string, string> = { 'content-type': 'application/json' };
  if (apiKey) headers.authorization = `Bearer ${apiKey}`;
  for (const [name, value] of Object.entries(more))
    if (value !== undefined) headers[name.toLowerCase()] = `${value}`.trim();
  for (const [name, value] of Object.entries(headers))
    if (/[^\t -~]/.test(value))
      throw new TypeError(`The ${name} header holds a line break or a character that is not ASCII.`);
  return headers;
}

/** Gives a function that removes a request's credentials from a server's words. */
export function redactor(headers: Record<string, string>, url: URL): (text: string) => string {
  const secrets = [...Object.entries(headers), ...url.searchParams]
    .filter(([name]) => /auth|key|token|secret|sig|cookie|code|pass/i.test(name))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ''))
    // Placeholders such as "ollama" or "none" are also ordinary words.
    .filter((secret) => secret.length > 6)
    .flatMap((secret) => [secret, encodeURIComponent(secret), secret.replaceAll('/', '\\/')]);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

export function chat({ model, baseURL, apiKey, body, contextWindow, ...options }: ChatOptions): Model {
  if (!model || !URL.canParse(baseURL)) throw new TypeError('chat needs a model and a baseURL.');
  const url = new URL(baseURL.replace(/\/*(\?|$)/, '/chat/completions$1'));
  const headers = headersFor(apiKey, options.headers);
  const redact = redactor(headers, url);
  const server: Server = {
    headers,
    transport: fetchTransport(options.fetch),
    refused: ({ status, text }) =>
      new WireError(
        status < 500 ? 'bad_request' : 'server',
        `${url.origin} answered ${status} with: ${redact(text).slice(0, 600)}`,
        status,
      ),
    unreachable: (error) =>
      new WireError('network', redact(`The connection to ${url.origin} failed (${error.cause ?? error}).`)),
  };
  const send: Model = ({ system, messages, tools }, { signal, emit }) => {
    const json = JSON.stringify({
      model,
      ...WITH_USAGE,
      stream: true,
      ...body,
      tools: tools.length ? tools.map(asFunction) : undefined,
      messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
    });
    return exchange(server, url, json, new ChatReader(emit), signal);
  };
  return Object.assign(send, { id: model, contextWindow });
}
