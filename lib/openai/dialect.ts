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

/** Nine alphanumerics is the one form of id that every server takes. A hash keeps a call and its result paired. */
export function wireId(id: string, { shortIds }: Dialect): string {
  if (!shortIds || /^[a-zA-Z0-9]{9}$/.test(id)) return id;
  let hash = 0;
  for (let i = 0; i < id.length; i++) hash = (hash * 67 + id.charCodeAt(i)) % 101_559_956_668_379;
  return hash.toString(36).padStart(9, '0');
}
