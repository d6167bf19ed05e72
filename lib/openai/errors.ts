// From a server's many shapes of error to a kind, a message that names the cause, and whether to try again.
// It is loaded at the first refusal.

import { type ModelErrorKind, parseJson } from '../core/index.ts';
import type { Endpoint } from './endpoint.ts';
import type { Refusal } from './exchange.ts';
import type { Header } from './transport.ts';
import type { Loose } from './wire.ts';
import { WireError } from './wire.ts';

export const asksForResponses = (complaint: string): boolean =>
  /v1\/responses|responses (api|endpoint)/i.test(complaint);

export function errorFor(refusal: Refusal, endpoint: Endpoint): WireError {
  const { url, header, text } = refusal;
  const [json] = [parseJson(text)].flat() as Loose[];
  // Echoed text is the user's or the model's, and its words must not decide anything.
  const withoutEcho = (key: string, value: unknown) =>
    key === 'input' || key === 'failed_generation'
      ? undefined
      : typeof value === 'string'
        ? value.split(/'input':/)[0]
        : value;
  const complaint = endpoint.redact(json ? JSON.stringify(json, withoutEcho) : text.trim());
  const parsed: Loose = json && parseJson(complaint);
  const inner = parsed?.error ?? parsed;
  const status = refusal.status >= 300 ? refusal.status : statusInside(inner, complaint, refusal.inStream);
  const wait = waitOf(header, complaint);
  const { kind, retry, advice = '' } = classify({ ...refusal, status, text: complaint }, wait, endpoint);

  const said =
    complaint[0] === '<' ? `a web page ${/<title>(.*?)</is.exec(complaint)?.[1] ?? ''}` : wordsOf(inner) || complaint;
  const cause =
    said
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, 600)
      .toWellFormed()
      .replace(/\.$/, '') || 'an empty body';
  const message = `${url.origin}${url.pathname} answered ${refusal.status} with: ${cause}. ${advice}`.trim();
  const override = refusal.status >= 300 && kind !== 'overflow' && header('x-should-retry');
  return Object.assign(new WireError(kind, endpoint.redact(message), status), {
    passing: override ? override === 'true' : !!retry,
    // Chat templates report what they dislike as a 500.
    adaptable:
      kind === 'bad_request' || (status === 500 && /templat|jinja|alternat|grammar|cannot pass/i.test(complaint)),
    wait,
    complaint,
  });
}

const BILLING =
  /insufficient.(quota|credit|fund|(account )?balance)|exceeded your current quota|balance is (too low|insuff)|billing_|arrearage|余额不足|欠费/i;
const OVERFLOW = new RegExp(
  [
    'context.?(length|window|size).{0,24}exceed|(exceed|than the).{0,40}context.?(length|window|size|limit)',
    'maximum (context|prompt|model) length|(prompt|input) (is )?too long|request_too_large|too large for model',
    'reduce the length of the messages|range of input length|(input|prompt) token count.*exceeds',
    'exceeded model token limit|exceeds? max (message tokens|length)|tokens \\+ .max_new_tokens|at least 1, got -',
  ].join('|'),
  'i',
);
const CHECK_URL = 'Check the base URL, which usually ends in /v1';

/** The order matters: throttles borrow the words of billing errors and overflows, and overflows come as 500s. */
function classify(
  { url, status, header, text }: Refusal,
  wait: number | undefined,
  endpoint: Endpoint,
): { kind: ModelErrorKind; retry?: boolean; advice?: string } {
  const transient = status >= 500 || status === 408 || status === 409;
  if (status >= 300 && status < 400) {
    return { kind: 'bad_reply', advice: `It redirects to ${header('location')?.split('?')[0]}. ${CHECK_URL}.` };
  }
  if (text[0] === '<' && status !== 413 && status !== 429) {
    return transient ? { kind: 'server', retry: true } : { kind: 'bad_reply', advice: `${CHECK_URL}, and any proxy.` };
  }
  if (/tool_use_failed/.test(text)) return { kind: 'bad_tool_call', retry: true };
  if (status < 429 && /content_filter|content_policy|data_inspection/i.test(text)) {
    return { kind: 'refused', advice: 'Rephrase the request.' };
  }
  if (status === 402 || BILLING.test(text)) {
    const throttled = wait !== undefined || (status === 429 && url.host.includes('dashscope'));
    return throttled
      ? { kind: 'rate_limit', retry: true }
      : { kind: 'billing', advice: "Check the account's billing." };
  }
  if (status === 401 || status === 403 || /api.key.(not valid|invalid)|a valid api key/i.test(text)) {
    return { kind: 'auth', advice: endpoint.keyAdvice };
  }
  if (status === 429 || /per min|\bTPM\b/.test(text)) {
    const [, limit, requested] = /limit:? (\d+).*requested:? ~?(\d+)/i.exec(text) ?? [];
    if (!(Number(requested) > Number(limit))) return { kind: 'rate_limit', retry: true };
    return { kind: 'rate_limit', advice: 'One request exceeds the limit, so set contextWindow below it.' };
  }
  if (status === 413 || OVERFLOW.test(text)) return { kind: 'overflow' };
  if (transient) return { kind: 'server', retry: true };
  const onChat = !url.pathname.endsWith('/responses');
  if (onChat && asksForResponses(text)) return { kind: 'bad_request', advice: "Set api: 'responses'." };
  return { kind: 'bad_request', advice: [200, 404, 405].includes(status) ? `${CHECK_URL}, and the model's name.` : '' };
}

/** The status that an error under HTTP 200 stands for. In a stream, one that says nothing else is taken to be passing. */
function statusInside(inner: Loose, text: string, inStream: boolean): number {
  const stated = [inner?.status_code, inner?.status, inner?.code].map(Number).find((code) => code >= 400 && code < 600);
  if (stated) return stated;
  if (text[0] === '<') return 200;
  if (/rate.?limit|too many requests/i.test(text)) return 429;
  if (/authentication|api.?key/i.test(text)) return 401;
  if (/invalid_|bad.?request/i.test(text)) return 400;
  return inStream || /overload|unavailable|timeout|server_error|try again/i.test(text) ? 500 : 200;
}

function wordsOf(inner: Loose): string {
  if (typeof inner === 'string') return inner;
  const parts = [inner?.message ?? inner?.detail, inner?.metadata?.raw].filter(Boolean);
  return parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join(': ');
}

function waitOf(header: Header, text: string): number | undefined {
  const after = header('retry-after') || undefined;
  const [, minutes = 0, amount, unit] =
    /(?:retryDelay\W+|(?:try again|retry) (?:in|after) )(?:(\d+)m)?([\d.]+) ?(ms|s)/i.exec(text) ?? [];
  const waits = [
    Number(header('retry-after-ms') || undefined),
    Number.isNaN(Number(after)) ? Date.parse(after ?? '') - Date.now() : Number(after) * 1000,
    Number(minutes) * 60_000 + Number(amount) * (unit === 'ms' ? 1 : 1000),
  ];
  return waits.find((wait) => wait >= 0);
}
