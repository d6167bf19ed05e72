// Recognises a tool call that arrived as text, because the server did not parse it. Such text is never run.

/** How chat templates open a call. */
const MARKUP =
  /<tool_call>|<function[=_]|<invoke |<[|｜]+(?:tool|python_tag|DSML)[^>]{0,40}>|\[TOOL_CALLS\]|to=functions\./g;
/** What may stand between that and the tool's name: more tags, punctuation and the format's own words, but no prose. */
const FILLER = /^(?:<[|｜][^>]*>|[^\w.,-]|(?:functions?|calls?|invoke|tool|type|name|json)\b[.,]?|(?<="),)*/;
const NAME_FIRST =
  /"name"\s*:\s*"([\w-]+)"\s*,\s*(?:"(?:id|type)"\s*:\s*"[^"]*"\s*,\s*)*"(?:arguments|parameters)"\s*:/g;
const NAME_LAST = /\}\s*,\s*"name"\s*:\s*"([\w-]+)"\s*\}/g;

/** The tool that `text` calls. Code is taken to be an example, unless it is the whole reply. */
export function calledAsText(text: string, tools: readonly { name: string }[]): string | undefined {
  const prose = text.replace(/```.*?```|`[^`\n]*`/gs, '').trim() || text;
  const isTool = (name: string) => tools.some((tool) => tool.name === name);
  for (const { index, 0: opening } of prose.matchAll(MARKUP)) {
    const after = prose.slice(index + opening.length, index + 300);
    const [filler = ''] = FILLER.exec(after) ?? [];
    const [name = ''] = /^[\w-]*/.exec(after.slice(filler.length)) ?? [];
    // A reply that opens with a call is one, even if the model has invented the tool.
    if (isTool(name) || (index === 0 && name && filler.includes('{'))) return name;
  }
  return [...prose.matchAll(NAME_FIRST), ...prose.matchAll(NAME_LAST)].map(([, name = '']) => name).find(isTool);
}
