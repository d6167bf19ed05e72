// Servers differ in what they accept. Nothing is assumed from a name: a refusal says what to change, and what works is kept.

export interface Dialect {
  readonly api: 'chat' | 'responses';
  /** Whether `api` was the user's choice, and so must stay. */
  readonly apiChosen: boolean;
  readonly stream: boolean;
  /** The user's `body`. An entry that is `undefined` also removes a default. */
  readonly body: Readonly<Record<string, unknown>>;
  /** Whose reasoning to leave out, beyond other endpoints'. */
  readonly strip?: 'given' | 'all';
  /** For servers that demand reasoning on every assistant message. */
  readonly reasoningFiller?: string;
  readonly fillSignatures?: true;
  /** The content of a message that holds only calls, if not null. */
  readonly blankContent?: string;
  readonly shortIds?: true;
  /** Put an assistant message before each user message that lacks one. */
  readonly alternate?: true;
  readonly plainSchemas?: true;
}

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
  [/schema|grammar|function_?declarations|\bparameters\b|additionalProperties/i, { plainSchemas: true }],
];

const SWAPS: Record<string, string> = { max_tokens: 'max_completion_tokens', max_completion_tokens: 'max_tokens' };

/** The dialects that might answer a server's complaint, likeliest first. `sent` names the optional parameters. */
export function* remedies(dialect: Dialect, complaint: string, sent: readonly string[]): Generator<Dialect> {
  if (dialect.api === 'chat' && asksForResponses(complaint)) {
    // Its other hint, to switch reasoning off, would cost quality without a word.
    if (!dialect.apiChosen) yield { ...dialect, api: 'responses' };
    return;
  }
  for (const name of sent.filter((name) => refusesParameter(complaint, name))) {
    const body = { ...dialect.body, [name]: undefined };
    const swap = SWAPS[name];
    if (swap && !(swap in body)) yield { ...dialect, body: { ...body, [swap]: dialect.body[name] } };
    yield { ...dialect, body };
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

export const asksForResponses = (complaint: string): boolean =>
  /v1\/responses|responses (api|endpoint)/i.test(complaint);

/** A value that is only out of range is the user's to mend. */
function refusesParameter(complaint: string, name: string): boolean {
  if (name === 'stream_options') return /stream_options|include_usage/.test(complaint);
  const words = complaint
    .replace(/role \W*\w+/g, '')
    .replace('reasoning.effort', 'reasoning_effort')
    .split(/\W+/);
  return words.includes(name) && UNSUPPORTED.test(complaint);
}

/** Nine alphanumerics is the one form of id that every server takes. A hash keeps a call and its result paired. */
export function wireId(id: string, { shortIds }: Dialect): string {
  if (!shortIds || /^[a-zA-Z0-9]{9}$/.test(id)) return id;
  let hash = 0;
  for (let i = 0; i < id.length; i++) hash = (hash * 67 + id.charCodeAt(i)) % 101_559_956_668_379;
  return hash.toString(36).padStart(9, '0');
}
