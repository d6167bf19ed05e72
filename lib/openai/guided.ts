// Guided replies: the server holds the model's text to a schema of "one call, or the answer". This layer turns that
// text back into an ordinary reply, so nothing above it sees a difference.

import { ModelError, type ModelIO, type ModelRequest, parseJson, type Reply, textOf } from '../core/index.ts';
import { answerName, guidedRequest, openChoices } from './guided-request.ts';
import type { Loose, Send, WireError } from './wire.ts';

const HEAD = /^\s*\{\s*"name"\s*:\s*"([\w-]+)"\s*,\s*"arguments"\s*:\s*/;
const ADVICE = 'Guided replies need a server that enforces response_format json_schema, such as llama.cpp or vLLM.';

/** A model that is not `guided` yet is only being tried. It becomes so if the form works, and otherwise goes on as before. */
export async function askGuided(
  model: { guided: boolean },
  send: Send,
  request: ModelRequest,
  io: ModelIO,
): Promise<Reply> {
  let reply: Reply;
  try {
    const emit = io.emit && answerStreamer(io.emit, answerName(request));
    reply = await send(guidedRequest(request), { signal: io.signal, emit });
  } catch (thrown) {
    const error = thrown as WireError;
    const refusal = error instanceof ModelError && (error.adaptable || /format|schema|grammar/i.test(error.complaint));
    if (!refusal || error.kind === 'overflow') throw error;
    if (!model.guided) return send(request, io);
    error.message += ` ${ADVICE}`;
    throw error;
  }
  if (reply.message.tool_calls?.length || reply.stopped === 'refused') return reply;

  const message = messageIn(textOf(reply.message), !!reply.stopped, request);
  if (message) {
    model.guided = true;
    return { ...reply, message: { ...reply.message, ...message } };
  }
  if (reply.stopped || !model.guided) return reply;
  throw new ModelError('bad_reply', `The server ignored the format of a guided reply, so nothing ran. ${ADVICE}`);
}

/** The call or answer in a text. Nothing, unless the text is one that the request's schema allows. */
function messageIn(text: string, cutOff: boolean, request: ModelRequest): Partial<Reply['message']> | undefined {
  const { tools, answer } = openChoices(request);
  const [head = '', name = ''] = HEAD.exec(text) ?? [];
  // The arguments stay as they were written, since parsing would round a long integer.
  const json = cutOff ? text.slice(head.length) : text.trimEnd().slice(head.length, -1).trim();
  const args: Loose = parseJson(json);
  if (!cutOff && !(args && parseJson(text))) return;
  if (tools.some((tool) => tool.name === name)) {
    return { content: null, tool_calls: [{ id: '', type: 'function', function: { name, arguments: json } }] };
  }
  if (name !== answerName(request) || answer === false) return;
  const value = json.replace(/^\{\s*"answer"\s*:\s*/, '');
  if (answer) return { content: cutOff ? value : value.slice(0, -1).trim() };
  const content = cutOff ? decodeStart(value.slice(1))[0] : args.answer;
  if (typeof content === 'string') return { content };
}

/** Passes on the text of the answer as it arrives, and none of the JSON around it. */
function answerStreamer(emit: NonNullable<ModelIO['emit']>, name: string): ModelIO['emit'] {
  const opening = new RegExp(
    `^\\s*\\{\\s*"name"\\s*:\\s*"${name}"\\s*,\\s*"arguments"\\s*:\\s*\\{\\s*"answer"\\s*:\\s*"`,
  );
  let phase: 'head' | 'answer' | 'over' = 'head';
  let held = '';
  return (event) => {
    if (event.type === 'retry') [phase, held] = ['head', ''];
    if (event.type !== 'text') return emit(event);
    if (phase === 'over') return;
    held += event.text;
    if (phase === 'head') {
      const start = opening.exec(held)?.[0].length;
      if (start) [phase, held] = ['answer', held.slice(start)];
      else if (held.length > 500) phase = 'over';
      if (!start) return;
    }
    const [text, rest] = decodeStart(held);
    held = rest;
    if (rest[0] === '"') phase = 'over';
    if (text) emit({ type: 'text', text });
  };
}

/** Decodes the inside of a JSON string, up to its closing quote or an escape that has not all arrived. */
function decodeStart(json: string): [text: string, rest: string] {
  const stop = /\\[^u]|(\\ud[89ab]..)?\\u(?!d[89ab])....|(["\\])/gi;
  let end = json.length;
  for (const match of json.matchAll(stop)) {
    if (!match[2]) continue;
    end = match.index;
    break;
  }
  return [(parseJson(`"${json.slice(0, end)}"`) as string | undefined) ?? '', json.slice(end)];
}
