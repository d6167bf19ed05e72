import { AssertionError } from 'node:assert';
import { randomInt } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { checkOptions, kindOf } from './check.ts';
import { apiOf, promptOf, quote, type RequestBody, type Turn, turnsOf } from './conversation.ts';
import { deliver, encode } from './deliver.ts';
import { listen, type Received } from './listen.ts';
import { answerOf, type Delivery, type Reply, tokensIn } from './reply.ts';
import { breaches, type Rule } from './rules.ts';
import { type Replies, type Script, scriptOf } from './script.ts';

export interface ServerOptions extends Delivery {
  /** `false` accepts any history. */
  strict?: boolean;
  /** Rules to waive while staying strict about the rest. */
  allow?: Rule[];
  /** A larger request, at four bytes a token, gets OpenAI's overflow error and uses up no reply. */
  contextWindow?: number;
  /** `false` keeps no `requests` or `exchanges`, for benchmarks and soaks. */
  keepRequests?: boolean;
  /** A free one by default. */
  port?: number;
  /** Hears of each refused or unexpected request as it happens. */
  onProblem?(problem: string): void;
}

export interface MockOptions extends ServerOptions {
  replies: Replies;
}

export interface Exchange extends Received {
  request: RequestBody;
  /** What it was given, faults and refusals included. Absent while a reply function is still running. */
  reply?: Reply;
}

export interface MockServer extends AsyncDisposable {
  /** The base URL, ending in `/v1`. */
  url: string;
  /** Parsed request bodies, in order of arrival. */
  requests: RequestBody[];
  /** The same requests with their paths, headers, raw bodies and replies. */
  exchanges: Exchange[];
  /** Throws if a request was refused or unexpected, or a reply is unused. */
  verify(): void;
  /** Frees the port and drops open connections. Never throws, so it cannot hide a test's own error. */
  close(): Promise<void>;
}

const maxProblemsShown = 20;

const describe = (turns: Turn[]) =>
  `\n  first user message: ${quote(promptOf(turns))}\n  last message (${turns.at(-1)?.role}): ${quote(turns.at(-1)?.text)}`;

export async function serve(script: Script, options: ServerOptions): Promise<MockServer> {
  checkOptions(options);
  const {
    strict = true,
    allow = [],
    contextWindow = Infinity,
    keepRequests = true,
    port = 0,
    onProblem,
    ...delivery
  } = options;
  const requests: RequestBody[] = [];
  const exchanges: Exchange[] = [];
  const problems: string[] = [];
  let problemCount = 0;
  // Nine alphanumerics suit every provider. The random start keeps ids apart when a history moves between servers.
  let lastId = randomInt(10 * 36 ** 8, 35 * 36 ** 8);
  const mintId = () => (++lastId).toString(36);

  function refuse(code: string, message: string, param: string | null = null, status = 400): Reply {
    if (problemCount++ < maxProblemsShown) problems.push(message);
    onProblem?.(message);
    return { status, error: { message, code, param }, headers: { 'x-should-retry': 'false' } };
  }

  async function choose(request: RequestBody, tokens: number, received: Received): Promise<Reply> {
    const turns = turnsOf(request);
    for (const [rule, param, problem] of strict ? breaches(request, turns) : []) {
      if (!allow.includes(rule)) return refuse(rule, `Refused (${rule}): ${param} ${problem}.`, param);
    }
    if (tokens > contextWindow) {
      const message = `This model's maximum context length is ${contextWindow} tokens. However, your messages resulted in ${tokens} tokens.`;
      return { status: 400, error: { message, code: 'context_length_exceeded', param: 'messages' } };
    }
    try {
      return await script.next(request, turns, received);
    } catch (error) {
      return refuse(
        'unexpected_request',
        `Unexpected request. ${(error as Error)?.message ?? error}${describe(turns)}`,
      );
    }
  }

  async function respond(received: Received, response: ServerResponse): Promise<void> {
    const { method, path, raw } = received;
    const api = apiOf(path);
    if (method === 'GET' && path.endsWith('/models')) {
      return deliver(
        { body: { object: 'list', data: [{ id: 'scripted', object: 'model', created: 0, owned_by: 'deeploop' }] } },
        response,
      );
    }
    if (method === 'GET' && path.endsWith('/requests')) return deliver({ body: requests }, response);
    if (method !== 'POST' || !api) {
      const message = `Unexpected ${method} ${path.split('?')[0]}. This server answers POST /v1/chat/completions and POST /v1/responses.`;
      return deliver(refuse('unknown_url', message, null, 404), response);
    }
    const request: RequestBody = JSON.parse(raw);
    const field = api === 'chat' ? 'messages' : 'input';
    if (kindOf(request) !== 'object' || !request[field]) throw new TypeError(`The request has no "${field}".`);
    const exchange: Exchange = { ...received, request };
    if (keepRequests) {
      requests.push(request);
      exchanges.push(exchange);
    }
    const tokens = tokensIn(raw);
    exchange.reply = await choose(request, tokens, received);
    const reply = { ...delivery, ...exchange.reply };
    if (reply.body !== undefined || reply.chunks || (reply.status ?? 200) >= 300) return deliver(reply, response);
    return deliver(
      { ...reply, ...encode(reply, answerOf(reply, request.model, tokens, mintId), request, api) },
      response,
    );
  }

  const { url, close } = await listen(port, (received, response) =>
    respond(received, response).catch((error: Error) => {
      const refusal = refuse('invalid_request', `Could not answer a request. ${error.message}`);
      return response.headersSent ? void response.destroy() : deliver(refusal, response);
    }),
  );

  function verify(): void {
    const unused = script.unused();
    const shown = [...problems, ...unused.slice(0, maxProblemsShown)];
    const hidden = problemCount + unused.length - shown.length;
    if (hidden) shown.push(`… and ${hidden} more.`);
    if (shown.length)
      throw new AssertionError({ message: `The requests did not match the script.\n- ${shown.join('\n- ')}` });
  }

  return { url, requests, exchanges, verify, close, [Symbol.asyncDispose]: () => close().then(verify) };
}

/** Starts a scripted OpenAI-compatible server on loopback. */
export const mockServer = async ({ replies, ...options }: MockOptions): Promise<MockServer> =>
  serve(scriptOf(replies), options);

/** Runs `test` against a scripted server, closes it, and verifies it unless the test has already failed. */
export async function withMock<T>(options: MockOptions, test: (server: MockServer) => T | Promise<T>): Promise<T> {
  const server = await mockServer(options);
  try {
    const result = await test(server);
    server.verify();
    return result;
  } finally {
    await server.close();
  }
}
