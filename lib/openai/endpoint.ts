import { checkOptions } from '../core/index.ts';
import { type ChatOptions, headersFor, redactor } from './chat.ts';

export interface OpenAIOptions extends Partial<ChatOptions> {
  /** OPENAI_MODEL by default. */
  model?: string;
  /** OPENAI_BASE_URL by default, then OpenAI's own. It is used as given, query string included. */
  baseURL?: string;
  /** OPENAI_API_KEY by default, but only for the base URL that the environment would have chosen. */
  apiKey?: string;
  /** By default `responses` for OpenAI's own host; elsewhere `chat`, until the server asks for the other. */
  api?: 'chat' | 'responses';
  /**
   * `true` has the server hold each reply to one call or the answer, which small models need. By default that starts
   * once the model has written a call as text; with `false` it never does.
   */
  guided?: boolean;
  stream?: boolean;
  maxRetries?: number;
  /** Milliseconds before the first retry. It doubles with each one. */
  retryDelay?: number;
  /** Milliseconds to wait for the first output, or for a whole reply that is not streamed. */
  firstTokenTimeout?: number;
  /** Milliseconds to wait for more output. Keep-alives do not count. */
  idleTimeout?: number;
}

export interface Endpoint {
  readonly model: string;
  readonly defaultApi: 'chat' | 'responses';
  /** Names this model at this address, with no credentials. */
  readonly origin: string;
  readonly headers: Record<string, string>;
  readonly urls: Record<'chat' | 'responses', URL>;
  /** Removes the credentials from a server's words. */
  redact(text: string): string;
  /** What to tell the user when the server refuses the credentials. */
  readonly keyAdvice: string;
}

const OPENAI = 'https://api.openai.com/v1';

export function endpointOf(options: OpenAIOptions): Endpoint {
  checkOptions(
    'openai',
    options,
    {
      model: 'string',
      baseURL: 'string',
      apiKey: 'string',
      api: 'string',
      headers: 'object',
      body: 'object',
      fetch: 'function',
      contextWindow: 'count',
      guided: 'boolean',
      stream: 'boolean',
      maxRetries: 'number',
      retryDelay: 'number',
      firstTokenTimeout: 'count',
      idleTimeout: 'count',
    },
    'createAgent({ model: openai({ model, baseURL, apiKey, body: { temperature } }) }).',
  );
  const env = (name: string) => globalThis.process?.env?.[name]?.trim() || undefined;
  const model = options.model || env('OPENAI_MODEL');
  if (!model) throw new TypeError('openai needs a model: pass { model }, or set OPENAI_MODEL.');
  if (options.api && options.api !== 'chat' && options.api !== 'responses') {
    throw new TypeError(`openai: api is 'chat' or 'responses', not "${options.api}".`);
  }
  if (Number(options.body?.n) > 1) throw new TypeError('openai: a run follows one reply, so body.n cannot be above 1.');

  // The environment is read only for what is missing, since Deno makes each read a permission.
  const envBase = () => tidy(env('OPENAI_BASE_URL') ?? OPENAI);
  const href = options.baseURL === undefined ? envBase() : tidy(options.baseURL);
  const base = URL.canParse(href) ? new URL(href) : undefined;
  if (!base?.protocol.startsWith('http') || base.username || base.password) {
    throw new TypeError(
      'openai: the base URL must be like http://localhost:8080/v1, with any credentials in apiKey or headers.',
    );
  }
  const apiKey = options.apiKey?.trim() ?? (href === envBase() ? env('OPENAI_API_KEY') : undefined);

  const headers = headersFor(apiKey, options.headers);
  const redact = redactor(headers, base);

  const credentials = [...Object.values(headers), base.search].join();
  const path = base.pathname.replace(/\/+$/, '');
  // Azure has no Responses route under a deployment.
  const deployment = /^(.*\/openai)\/deployments\//.exec(path);
  const urls = {
    chat: new URL(`${base.origin}${path}/chat/completions${base.search}`),
    responses: new URL(
      base.origin + (deployment ? `${deployment[1]}/v1/responses` : `${path}/responses${base.search}`),
    ),
  };
  return {
    model,
    defaultApi: /(^|\.)api\.openai\.com$/.test(base.hostname) ? 'responses' : 'chat',
    origin: `${model}@${base.host}${path}`,
    headers,
    urls,
    redact,
    keyAdvice:
      apiKey || redact(credentials) !== credentials
        ? 'Check the API key, and its access to this model.'
        : 'No key was sent: pass apiKey, or set OPENAI_API_KEY, which is never sent to another base URL given in code.',
  };
}

/** People paste trailing slashes, and the whole route. */
const tidy = (url: string): string => url.trim().replace(/(\/chat\/completions|\/responses)?\/*(?=\?|$)/, '');
