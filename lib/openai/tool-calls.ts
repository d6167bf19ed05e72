// Assembles streamed tool calls. No field can be trusted alone: ids and indexes go missing, repeat and change.

import { parseJson, type ToolCall } from '../core/index.ts';
import type { Loose } from './wire.ts';

interface Draft {
  id: string;
  index: unknown;
  name: string;
  fragments: string[];
  extra?: object;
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
    if (!draft || startsAnother(draft, id, index, name)) {
      draft = { id, index: whole ? this.#drafts.length : index, name, fragments: [] };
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
    for (const draft of this.#drafts) {
      const text = argumentsOf(draft.fragments);
      const original = kept.find(
        (earlier) =>
          earlier.name === draft.name &&
          (draft.id ? earlier.id === draft.id : earlier.index === draft.index) &&
          (!text.trim() || sameValue(earlier.text, text)),
      );
      if (original) original.extra ??= draft.extra;
      else if (draft.name || text.trim()) kept.push({ ...draft, text });
    }
    return kept.map(({ id, name, text, extra }) => ({
      id,
      type: 'function',
      function: { name, arguments: text },
      ...(extra && { extra_content: extra }),
    }));
  }
}

function startsAnother(draft: Draft, id: string, index: unknown, name: string): boolean {
  const newId = id !== '' && draft.id !== '' && id !== draft.id;
  // Without a name, a new id may be just one that changes with every fragment.
  if (!name || !draft.name) return newId && isComplete(draft);
  if (newId || (index !== undefined && draft.index !== undefined && index !== draft.index)) return true;
  // Under a known id, `{}` may be a placeholder for the arguments that follow.
  if (name === draft.name) return isComplete(draft) && !(id && draft.fragments.join('') === '{}');
  // A different name is the rest of this one only if it comes bare, before any arguments.
  return id !== '' || draft.id === '' || draft.fragments.length > 0;
}

const isComplete = ({ fragments }: Draft): boolean =>
  /\}"?\s*$/.test(fragments.at(-1) ?? '') && parseJson(fragments.join('')) !== undefined;

/** Fragments are joined. Other readings are tried only if that is not JSON, and none of them completes a cut-off value. */
function argumentsOf(fragments: string[]): string {
  const joined = fragments.join('');
  if (fragments.length < 2 || parseJson(joined) !== undefined) return joined;
  const last = fragments.at(-1) as string;
  const cumulative = fragments.every((fragment, i) => fragment.startsWith(fragments[i - 1] ?? ''));
  if (cumulative || sameValue(joined.slice(0, -last.length), last)) return last;
  return fragments[0] === '{}' ? joined.slice(2) : joined;
}

/** Whether two texts hold one JSON value, even if one is encoded twice. */
function sameValue(a: string, b: string): boolean {
  const [first, second] = [a, b]
    .map(parseJson)
    .map((value) => JSON.stringify(typeof value === 'string' ? parseJson(value) : value));
  return first !== undefined && first === second;
}
