// Servers differ in what they accept. Nothing is assumed from a name: a refusal says what to change, and what works is kept.

import type { JsonSchema } from '../core/index.ts';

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
  /** Rewrites each part of a tool's schema. */
  readonly plainSchemas?: (schema: JsonSchema) => JsonSchema;
}
