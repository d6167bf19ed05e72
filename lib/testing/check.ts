// Scripts are often JSON, where a misspelt field would otherwise pass as an empty reply.
import { readFile } from 'node:fs/promises';
import { quote } from './conversation.ts';
import { dialects } from './dialects.ts';
import type { Delivery, Reply } from './reply.ts';
import { rules } from './rules.ts';
import type { ServerOptions } from './server.ts';

const flag = 'true or false';
const point = 'true or number or string';
const deliveryFields = {
  delay: 'number',
  interval: 'number',
  chunkSize: 'number',
  bytewise: flag,
  dialect: 'string or list',
};

const replyFields: Record<keyof Reply, string> = {
  ...{ text: 'string', calls: 'list', reasoning: 'string', refusal: 'string', finish: 'string' },
  ...{ usage: 'object or false', status: 'number', retryAfter: 'number or string', headers: 'object' },
  ...{ error: 'string or object', reset: point, stall: point, cut: point },
  ...{ body: 'string or object or list', chunks: 'list', contentType: 'string' },
  ...deliveryFields,
};
const optionFields: Record<keyof ServerOptions, string> = {
  ...{
    strict: flag,
    allow: 'list',
    contextWindow: 'number',
    keepRequests: flag,
    port: 'number',
    onProblem: 'function',
  },
  ...deliveryFields,
};
const callFields = {
  name: 'string',
  id: 'string',
  args: 'object or string or list or number or null or true or false',
};
const usageFields = { inputTokens: 'number', outputTokens: 'number', cachedTokens: 'number' };

export const kindOf = (value: unknown): string =>
  Array.isArray(value) ? 'list' : value === null || typeof value === 'boolean' ? String(value) : typeof value;

function checkKnown(names: unknown[], known: readonly string[], what: string, where: string): void {
  for (const name of names) {
    if (known.includes(name as string)) continue;
    throw new TypeError(`${where} has an unknown ${what} ${quote(name)}. Known: ${known.join(', ')}.`);
  }
}

export function checkFields(
  object: unknown,
  fields: Record<string, string>,
  where: string,
  required: string[] = [],
): void {
  if (kindOf(object) !== 'object') throw new TypeError(`${where} must be an object, not ${quote(object)}.`);
  const values = object as Record<string, unknown>;
  checkKnown(Object.keys(values), Object.keys(fields), 'field', where);
  for (const field of [...required, ...Object.keys(values)]) {
    const value = values[field];
    if ((value === undefined && !required.includes(field)) || fields[field]?.includes(kindOf(value))) continue;
    throw new TypeError(`${where} has ${quote(value)} for "${field}"; expected ${fields[field]}.`);
  }
}

function checkDelivery({ dialect = [], chunkSize = 1 }: Delivery, where: string): void {
  checkKnown([dialect].flat(), Object.keys(dialects), 'dialect', where);
  if (!(chunkSize >= 1)) throw new TypeError(`${where} needs a "chunkSize" of 1 or more.`);
}

export function checkReply(reply: Reply, where: string): void {
  checkFields(reply, replyFields, where);
  checkDelivery(reply, where);
  if (reply.usage) checkFields(reply.usage, usageFields, `${where}.usage`);
  for (const [index, call] of (reply.calls ?? []).entries())
    checkFields(call, callFields, `${where}.calls[${index}]`, ['name']);
}

export function checkOptions(options: ServerOptions): void {
  checkFields(options, optionFields, 'The server');
  checkDelivery(options, 'The server');
  checkKnown(options.allow ?? [], rules, 'rule', '"allow"');
}

export async function readJson(file: string | URL): Promise<unknown> {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)));
  } catch (cause) {
    throw new Error(`Cannot read ${file} as JSON in UTF-8: ${(cause as Error).message}`, { cause });
  }
}
