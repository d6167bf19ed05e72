// Assembles streamed tool calls. No field can be trusted alone: ids and indexes go missing, repeat and change.

import { parseJson, type ToolCall } from '../core/index.ts';
import type { Loose } from './wire.ts';

interface Draft {
  id: string;
  index: unknown;
  name: string;
  fragments: string[];
  extra?: object;
  whole: boolean;
}

export class CallAssembler {
  readonly #drafts: Draft[] = [];

  /** Takes one delta, or with `whole` one finished call. Gives the number of characters added. */
  add(delta: Loose, whole = false): number {
    const id = String(delta?.id || '');
    const index = delta?.index ?? undefined;
    const name = String(delta?.function?.name || '');
    const given = delta?.function?.arguments ?? '';
    const fragment = typeof given === 'string' ? given : JSON.stringify(given);

    let draft = whole ? undefined : this.#candidate(id, index);
    if (!draft || startsAnother(draft, id, index, name, fragment)) {
      draft = { id, index: whole ? this.#drafts.length : index, name, fragments: [], whole };
      this.#drafts.push(draft);
    }
    draft.id ||= id;
    if (name !== draft.name) draft.name += name;
    if (fragment) draft.fragments.push(fragment);
    if (delta?.extra_content) draft.extra = { ...draft.extra, ...delta.extra_content };
    return name.length + fragment.length;
  }

  #candidate(id: string, index: unknown): Draft | undefined {
    const drafts = this.#drafts;
    const atIndex = index === undefined ? drafts.at(-1) : drafts.findLast((draft) => draft.index === index);
    return !id || atIndex?.id === id ? atIndex : (drafts.findLast((draft) => draft.id === id) ?? atIndex);
  }

  /** Only the end of the stream shows which drafts were echoes of an earlier call. */
  calls(): ToolCall[] {
    const kept: (Draft & { text: string })[] = [];
    const seen = new Map<string, Draft>();
    for (const draft of this.#drafts) {
      const call = Object.assign(draft, { text: argumentsOf(draft.fragments) });
      const blank = !call.text.trim();
      if (this.#drafts.length > 1) {
        // A blank draft echoes any earlier call of its id and name; another must have the same arguments too.
        const identity = `${call.id || call.index} ${call.name} `;
        const key = identity + (blank && !call.whole ? '' : canonical(call.text));
        const original = seen.get(key);
        if (original) original.extra ??= call.extra;
        if (original) continue;
        seen.set(identity, call).set(key, call);
      }
      if (call.name || !blank) kept.push(call);
    }
    return kept.map(({ id, name, text, extra }) => ({
      id,
      type: 'function',
      function: { name, arguments: text },
      ...(extra && { extra_content: extra }),
    }));
  }
}

function startsAnother(draft: Draft, id: string, index: unknown, name: string, fragment: string): boolean {
  const newId = id !== '' && draft.id !== '' && id !== draft.id;
  const newIndex = index !== undefined && draft.index !== undefined && index !== draft.index;
  // Without a name, a new id may be just one that changes with every fragment.
  if (!name || !draft.name) return newId && isComplete(draft);
  if (newId || newIndex) return true;
  // A name can arrive in pieces, as `get_` and then `weather`: all under one id, and before any arguments.
  if (name !== draft.name) return draft.id === '' || draft.fragments.length > 0;
  // The same name again is a new call only after whole arguments, and `{}` may be a placeholder for them.
  const placeholder = draft.fragments.length === 1 && draft.fragments[0] === '{}';
  return /^\s*("?\{|$)/.test(fragment) && !placeholder && isComplete(draft);
}

const isComplete = ({ fragments }: Draft): boolean =>
  /\}"?\s*$/.test(fragments.at(-1) ?? '') && parseJson(fragments.join('')) !== undefined;

/** Fragments are joined. Other readings are tried only if that is not JSON, and none of them completes a cut-off value. */
function argumentsOf(fragments: string[]): string {
  const joined = fragments.join('');
  if (fragments.length < 2 || parseJson(joined) !== undefined) return joined;
  const last = fragments.at(-1) as string;
  const cumulative = fragments.every((fragment, i) => fragment.startsWith(fragments[i - 1] ?? ''));
  if (cumulative || canonical(joined.slice(0, -last.length)) === canonical(last)) return last;
  return fragments[0] === '{}' ? joined.slice(2) : joined;
}

/** The same for a text and its repeat, even if the repeat is encoded twice. */
function canonical(text: string): string {
  const decoded = text.trimStart().startsWith('"') && parseJson(text);
  return (typeof decoded === 'string' ? decoded : text).trim() || '{}';
}
