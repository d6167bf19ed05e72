// What to change when a server refuses a request. It is loaded at the first refusal.

import type { JsonSchema, ModelIO, Reply } from '../core/index.ts';
import type { Encoder } from './body.ts';
import type { Dialect } from './dialect.ts';
import { asksForResponses } from './errors.ts';
import type { WireError, WireRequest } from './wire.ts';

const REASONING = /reasoning|thinking|signature|extra_content|encrypted|'rs_/i;
const DEMANDED =
  /(reasoning_content|thought.signature)[^.]*(missing|must be|required)|(missing|requires?)[^.]*(reasoning_content|thought.signature)/i;
const UNSUPPORTED =
  /unsupported|(not|n't) (be )?(support|permit|allow|recogni|a valid|accept)|unknown|unrecogni|unexpected|extra|invalid (field|arg)|deprecated/i;

const REMEDIES: [complaint: RegExp, change: Partial<Dialect>][] = [
  [/verified to stream|"param":"stream"|stream(ing)? (is )?not supported/i, { stream: false }],
  [/missing[^.]*thought.signature|thought.signature[^.]*(missing|required)/i, { fillSignatures: true }],
  [/(tool.?call|tool.use|call).{0,12}\bid|call_id/i, { shortIds: true }],
  [/alternat|role.{0,40}after|expected last role|(consecutive|successive).{0,20}(user|messages)/i, { alternate: true }],
  [
    /content.{0,60}(null|nil|none|required|string)|(null|nil|none).{0,40}content|'content' field/i,
    { blankContent: '' },
  ],
  [/schema|grammar|function_?declarations|\bparameters\b|additionalProperties/i, { plainSchemas: plainest }],
];

/** Only these may be dropped. Any other parameter may guard privacy, routing, storage, safety or spending. */
const HARMLESS =
  /^(temperature|top_[pk]|min_p|seed|\w+_penalty|(top_)?logprobs|stream_options|parallel_tool_calls|include|prompt_cache_key)$/;

const SWAPS: Record<string, string> = { max_tokens: 'max_completion_tokens', max_completion_tokens: 'max_tokens' };

const MAX_ADAPTATIONS = 8;

interface Job {
  request: WireRequest;
  io: ModelIO;
  /** As the user gave it. */
  body: Record<string, unknown>;
  encoderFor(dialect: Dialect): Promise<Encoder>;
  send(encoder: Encoder, request: WireRequest, io: ModelIO): Promise<Reply>;
  keep(encoder: Encoder, request: WireRequest): void;
}

/** Tries the remedies for a refusal in turn. One that leaves the same complaint is undone; one that works is kept. */
export async function adapt(job: Job, refused: Encoder, error: WireError, depth = 0): Promise<Reply> {
  if (!error?.adaptable || depth >= MAX_ADAPTATIONS) throw error;
  const { request, io, body } = job;
  for (const dialect of remedies(refused.dialect, error, Object.keys(refused.parameters))) {
    const encoder = await job.encoderFor(dialect);
    const [ours, theirs] = [encoder.encode(request).bytes, refused.encode(request).bytes];
    if (ours.length === theirs.length && ours.every((byte, i) => byte === theirs[i])) continue;
    io.emit?.({ type: 'retry', reason: error.message, delay: 0 });
    try {
      const reply = await job.send(encoder, request, io);
      job.keep(encoder, request);
      const dropped = Object.keys(body).filter((name) => body[name] !== dialect.body[name]);
      if (dropped.length)
        io.emit?.({ type: 'warning', message: `The server refused ${dropped.join(', ')}, as given.` });
      return reply;
    } catch (next) {
      if ((next as WireError)?.message !== error.message) return adapt(job, encoder, next as WireError, depth + 1);
    }
  }
  throw error;
}

/** The dialects that might answer a server's complaint, likeliest first. `sent` names the optional parameters. */
function* remedies(dialect: Dialect, error: WireError, sent: readonly string[]): Generator<Dialect> {
  const { complaint } = error;
  if (dialect.api === 'chat' && asksForResponses(complaint)) {
    // Its other hint, to switch reasoning off, would cost quality without a word.
    if (!dialect.apiChosen) yield { ...dialect, api: 'responses' };
    return;
  }
  for (const name of sent.filter((name) => refusesParameter(complaint, name))) {
    const body = { ...dialect.body, [name]: undefined };
    const swap = SWAPS[name];
    if (swap && !(swap in body)) yield { ...dialect, body: { ...body, [swap]: dialect.body[name] } };
    if (HARMLESS.test(name)) yield { ...dialect, body };
  }
  if (DEMANDED.test(complaint)) {
    for (const reasoningFiller of /reasoning_content/.test(complaint) ? ['', '.'] : [])
      yield { ...dialect, reasoningFiller };
  } else if (REASONING.test(complaint)) {
    if (!dialect.strip) yield { ...dialect, strip: 'given' };
    yield { ...dialect, strip: 'all', reasoningFiller: undefined };
  }
  for (const [pattern, change] of REMEDIES) if (pattern.test(complaint)) yield { ...dialect, ...change };
}

/** A value that is only out of range is the user's to mend. */
function refusesParameter(complaint: string, name: string): boolean {
  if (name === 'stream_options') return /stream_options|include_usage/.test(complaint);
  const words = complaint
    .replace(/role \W*\w+/g, '')
    .replace('reasoning.effort', 'reasoning_effort')
    .split(/\W+/);
  return words.includes(name) && UNSUPPORTED.test(complaint);
}

/** The keywords that every server's schema parser knows. */
function plainest({
  type,
  description,
  properties,
  required,
  items,
  oneOf,
  anyOf = oneOf,
  ...rest
}: JsonSchema): JsonSchema {
  return {
    ...(anyOf && !properties ? { anyOf } : { type: Array.isArray(type) ? type.find((name) => name !== 'null') : type }),
    description,
    properties,
    required,
    enum: 'const' in rest ? [rest.const] : rest.enum,
    items: type === 'array' && (!items || Array.isArray(items) || items === true) ? {} : items,
  };
}
