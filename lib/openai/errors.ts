// From a server's many shapes of error to a kind, a message that names the cause, and whether to try again.

import { clip, ModelError, type ModelErrorKind, parseJson } from '../core/index.ts';
import { asksForResponses } from './dialect.ts';
import type { Endpoint } from './endpoint.ts';
import type { Loose } from './wire.ts';

export class WireError extends ModelError {
  /** Whether the same request can succeed later. */
  passing = false;
  /** The wait that the server asked for, in milliseconds. */
  wait: number | undefined;
  /** The server's whole answer, less any credentials. */
  body = '';
}

export const passing = (kind: ModelErrorKind, message: string): WireError =>
  Object.assign(new WireError(kind, message), { passing: true });

export type Header = (name: string) => string | undefined;

export interface Refusal {
  url: URL;
  status: number;
  header: Header;
  text: string;
  /** The error came inside a stream that had begun well. */
  inStream?: boolean;
}

const BILLING =
  /insufficient[_ ](quota|credit|fund)|exceeded your current quota|\bbalance\b|billing_|arrearage|余额|欠费/i;
const OVERFLOW = new RegExp(
  [
    'context.?(length|window|size).{0,24}exceed|exceed.{0,40}context|maximum (context|prompt) length|than the.{0,12} context length',
    '(prompt|input) (is )?too long|request_too_large|too large for model|reduce the length of the messages|range of input length',
    'input token count.*exceeds|exceeded model token limit|exceeds? max (message tokens|length)',
  ].join('|'),
  'i',
);
const CHECK_URL = 'Check the base URL, which usually ends in /v1';

export function classify({ url, status: httpStatus, header, text, inStream }: Refusal, endpoint: Endpoint): WireError {
  const body = endpoint.redact(text);
  const [json] = [parseJson(body)].flat() as Loose[];
  const inner = json?.error ?? json;
  const status = httpStatus >= 300 ? httpStatus : statusInside(inner, body, inStream);
  const wait = waitOf(header, body);
  const isPage = /^\s*</.test(body);

  const [kind, retry, advice = ''] = ((): [ModelErrorKind, boolean, string?] => {
    const transient = status >= 500 || status === 408 || status === 409 || status === 429;
    if (status >= 300 && status < 400)
      return ['bad_request', false, `It redirects to ${header('location')?.split('?')[0]}. ${CHECK_URL}.`];
    if (isPage && status !== 413)
      return transient ? ['server', true] : ['bad_reply', false, `${CHECK_URL}, and any proxy on the way.`];
    if (/tool_use_failed/.test(body)) return ['bad_tool_call', true];
    if (status < 429 && /content_filter|content_policy|data_inspection/i.test(body))
      return ['refused', false, 'Rephrase the request.'];
    // Per-minute throttles borrow the words of billing errors, but they name a wait or come from DashScope.
    const throttled = wait !== undefined || (status === 429 && url.host.includes('dashscope'));
    if (status === 402 || BILLING.test(body))
      return throttled ? ['rate_limit', true] : ['billing', false, "Check the account's billing."];
    if (status === 401 || status === 403) return ['auth', false, endpoint.keyAdvice];
    if (status === 429 || /per min|\bTPM\b/.test(body)) {
      const [, limit, requested] = /limit:? (\d+).*requested:? ~?(\d+)/i.exec(body) ?? [];
      const hopeless = Number(requested) > Number(limit);
      return hopeless
        ? ['rate_limit', false, 'One request exceeds the limit, so set contextWindow below it.']
        : ['rate_limit', true];
    }
    if (status === 413 || OVERFLOW.test(body)) return ['overflow', false];
    if (transient) return ['server', true];
    if (asksForResponses(body)) return ['bad_request', false, "Set api: 'responses'."];
    return ['bad_request', false, [200, 404, 405].includes(status) ? `${CHECK_URL}, and the model's name.` : ''];
  })();

  const said = isPage ? `a web page ${/<title>(.*?)</is.exec(body)?.[1] ?? ''}` : wordsOf(inner) || body;
  const cause = clip(said.replace(/[\s\p{Cc}]+/gu, ' ').trim(), 600) || 'an empty body';
  const message =
    `${url.origin}${url.pathname} answered ${httpStatus} with: ${cause.replace(/\.$/, '')}. ${advice}`.trim();
  const override = header('x-should-retry');
  const mayPass = httpStatus >= 300 && override && kind !== 'overflow' ? override === 'true' : retry;
  return Object.assign(new WireError(kind, message, status), { passing: mayPass, wait, body });
}

/** The status that an error under HTTP 200 stands for. In a stream, one that says nothing else is taken to be passing. */
function statusInside(inner: Loose, body: string, inStream: boolean | undefined): number {
  const stated = [inner?.status_code, inner?.status, inner?.code].map(Number).find((code) => code >= 400 && code < 600);
  if (stated) return stated;
  if (/^\s*</.test(body)) return 200;
  if (/rate.?limit|too many requests/i.test(body)) return 429;
  if (/authentication|api.?key/i.test(body)) return 401;
  if (/invalid_|bad.?request/i.test(body)) return 400;
  return inStream || /overload|unavailable|timeout|server_error|try again/i.test(body) ? 500 : 200;
}

function wordsOf(inner: Loose): string {
  if (typeof inner === 'string') return inner;
  const parts = [inner?.message ?? inner?.detail, inner?.metadata?.raw].filter(Boolean);
  return parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join(': ');
}

function waitOf(header: Header, body: string): number | undefined {
  const after = header('retry-after') || undefined;
  const [, amount, unit] = /(?:retryDelay\W+|(?:try again|retry) (?:in|after) )([\d.]+) ?(ms|s)/i.exec(body) ?? [];
  const waits = [
    Number(header('retry-after-ms') || undefined),
    Number.isNaN(Number(after)) ? Date.parse(after ?? '') - Date.now() : Number(after) * 1000,
    Number(amount) * (unit === 'ms' ? 1 : 1000),
  ];
  return waits.find((wait) => wait >= 0);
}

/** A failure below HTTP. A name that does not resolve or a bad certificate will not pass. */
export function networkError(error: Loose, url: URL, endpoint: Endpoint): WireError {
  const cause = error?.cause ?? error;
  const detail = endpoint.redact([cause?.code, cause?.message].filter(Boolean).join(': ') || String(error));
  const advice = 'Check that the server is running, and the base URL and any proxy.';
  const failure = passing('network', `The connection to ${url.origin} failed (${detail}). ${advice}`);
  failure.passing = !/ENOTFOUND|CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION|INVALID_ARG|HPE_INVALID_CONSTANT/.test(
    detail,
  );
  return failure;
}
