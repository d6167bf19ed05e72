// Finds the credentials that a request carries, and masks them wherever they are echoed.
import type { Received } from './listen.ts';

/** Shorter values are placeholders such as `ollama`, and masking them would mangle ordinary words. */
const minSecretLength = 8;
/** Gateways name their credentials freely, so every header and query parameter is one unless it is listed here. */
const harmless =
  /^(accept.*|content-.*|transfer-encoding|connection|host|origin|user-agent|(http-)?referer|sec-.*|x-stainless-.*|x-title|openai-beta|(api|anthropic)-version)$/;
const credentialField =
  /"(?:[\w-]{0,40}api[_-]?key|authorization|[\w-]{0,40}access[_-]?(?:token|key))"\s*:\s*"([^"\\]+)"/gi;
const streamedField =
  /"(content|text|reasoning|reasoning_content|refusal|arguments|delta)"\s*:\s*"([^"\\]*(?:\\.[^"\\]*)*)"/g;

/** Keys that give themselves away by their form, wherever they stand: in a tool's result, say. */
const keyForm = new RegExp(
  [
    /(?<=^|\W|\\[nt])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_|npm_|gsk_|xai-|AIza)(?=[\w-]*\d)[\w-]{24,}/,
    /A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{10,500}\.eyJ[\w-]+\.[\w-]+/,
    /(?<=:\/\/[\w.-]{0,64}:)[^\s/@"\\]{8,128}(?=@)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

export const keysIn = (text: string): string[] => text.match(keyForm) ?? [];

export function secretsOf({ path, headers, raw }: Received, known: string[] = []): string[] {
  const query = new URLSearchParams(/\?.*/.exec(path)?.[0]);
  const values = [...Object.entries(headers), ...query]
    .filter(([name]) => !harmless.test(name))
    .map(([, value]) => `${value}`);
  for (const [, value = ''] of raw.matchAll(credentialField)) values.push(value);
  for (const [, login = ''] of values.join('\n').matchAll(/^Basic (.+)/gim)) {
    values.push(...Buffer.from(login, 'base64').toString().split(/:(.*)/));
  }
  // A value may wrap the secret, as in `Bearer …` or `session=…; theme=dark`.
  const parts = values.flatMap((value) => [value, ...value.split(/[\s;,=]+/)]);
  const secrets = [...known.filter(Boolean), ...keysIn(raw), ...parts.filter((part) => part.length >= minSecretLength)];
  const spellings = secrets.flatMap((secret) => {
    const inJson = JSON.stringify(secret).slice(1, -1);
    return [secret, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(secret.toWellFormed())];
  });
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

/** Keeps the length, so that chunk boundaries stay put, and keeps a number a number, so that JSON stays JSON. */
export const mask = (text: string, secrets: string[]): string =>
  secrets.reduce(
    (soFar, secret) => soFar.replaceAll(secret, (/^\d+$/.test(secret) ? '9' : '*').repeat(secret.length)),
    text,
  );

/** Also finds a secret that a model spells out over several deltas. */
export function maskStream(body: string, secrets: string[]): string {
  const text = mask(body, secrets);
  const fields = new Map<string, string>();
  for (const [, name = '', piece] of text.matchAll(streamedField)) fields.set(name, (fields.get(name) ?? '') + piece);
  const masked = new Map([...fields].map(([name, joined]) => [name, { text: mask(joined, secrets), used: 0 }]));
  return text.replace(streamedField, (match, name: string, piece: string) => {
    const field = masked.get(name) ?? { text: piece, used: 0 };
    field.used += piece.length;
    return `${match.slice(0, -piece.length - 1)}${field.text.slice(field.used - piece.length, field.used)}"`;
  });
}
