// Checks of the deep-agent contract. They read only messages, so they work for an agent built with anything.
import { AssertionError } from 'node:assert';
import { quote, type RequestBody, type Turn, turnsOf, type WireMessage } from './conversation.ts';
import { bodyOf, bytesOf } from './deliver.ts';
import { isFault, type Reply } from './reply.ts';

/** What a scripted or replaying server saw. The last request is taken to be the main agent's last. */
export interface Capture {
  exchanges: readonly { request: RequestBody; reply?: Reply }[];
}

/** A run's result, anything else that has Chat Completions `messages`, or a server. */
export type Subject = Capture | { messages: readonly WireMessage[]; answer?: string };

type Todo = { content: string; status: string };

const receiptPrefix = 'Updated todo list to ';
/** Shorter text, such as "Hi", can turn up in a child's prompt by chance. */
const minLeakLength = 16;

function fail(message: string): never {
  throw new AssertionError({ message });
}

function parse(json: string) {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return {};
  }
}

const lastExchange = ({ exchanges }: Capture) => exchanges.at(-1) ?? fail('The server has kept no requests.');
const historyOf = (subject: Subject) => turnsOf('exchanges' in subject ? lastExchange(subject).request : subject);

/** Each call of a tool, with its result. Ids may recur, so a result is sought only among those right after the call. */
function* callsOf(tool: string, turns: Turn[]) {
  for (const [index, turn] of turns.entries()) {
    const calls = turn.calls.filter(({ name }) => name === tool);
    const results = turns.slice(index + 1, index + 1 + turn.calls.length);
    for (const { id, args } of calls) {
      const result = results.find(({ callId }) => callId === id)?.text;
      yield { id, index, at: turn.at, args: parse(args), result, alone: calls.length === 1 };
    }
  }
}

function plansOf(subject: Subject): Todo[][] {
  const accepted = [...callsOf('write_todos', historyOf(subject))].filter(({ result }) =>
    result?.startsWith(receiptPrefix),
  );
  const plans: Todo[][] = accepted.map(({ args }) => args.todos ?? []);
  return plans.some((todos) => todos.length)
    ? plans
    : fail('No plan was made: no write_todos call with items was accepted.');
}

export function assertPlanned(subject: Subject): void {
  plansOf(subject);
}

/** Each write has a receipt that repeats its list. Two writes in a turn may be refused, but must be answered. */
export function assertReceipts(subject: Subject): void {
  // Runtimes print the list as JSON or as Python, so quotes and escapes are not compared.
  const letters = (text: string) => text.replace(/\\u[\da-f]{4}|\\.|[^\p{L}\p{N}]/gu, '');
  const writes = [...callsOf('write_todos', historyOf(subject))];
  if (!writes.length) fail('There are no receipts to check: write_todos was never called.');
  for (const { at, args, result, alone } of writes) {
    if (result === undefined) fail(`The write at ${at} has no result.`);
    if (!result.startsWith(receiptPrefix)) {
      if (alone) fail(`The write at ${at} got ${quote(result)}, not a receipt.`);
      continue;
    }
    for (const field of ['content', 'status'] as const) {
      let rest = letters(result.slice(receiptPrefix.length));
      for (const todo of (args.todos ?? []) as Todo[]) {
        const word = letters(quote(todo[field], Infinity));
        if (!rest.includes(word)) fail(`The receipt for ${at} lacks ${quote(todo)}: ${quote(result)}`);
        rest = rest.slice(rest.indexOf(word) + word.length);
      }
    }
  }
}

/** Every item of the last list is completed. */
export function assertCompleted(subject: Subject): void {
  const todos = plansOf(subject).findLast((list) => list.length) ?? [];
  const open = todos.filter(({ status }) => status !== 'completed');
  if (open.length)
    fail(`Progress stopped at ${todos.length - open.length} of ${todos.length}. Still open: ${quote(open, 400)}`);
}

const hasWords = (text: string) => /\S/.test(text.replace(/^\s*<think>.*?(<\/think>|$)/s, ''));

/** Whether a reply, scripted or recorded, is text with no calls. */
function isAnswer(reply: Reply): boolean {
  const { text = '', calls = [], body, chunks } = reply;
  if (isFault(reply)) return false;
  if (body === undefined && !chunks) return !calls.length && hasWords(text);
  const wire = bytesOf(chunks ?? [bodyOf(reply)]).toString();
  const payloads = wire.trimStart().startsWith('{') ? [wire] : (wire.match(/(?<=^data:).*/gm) ?? []);
  let spoken = '';
  for (const event of payloads.map(parse)) {
    const { tool_calls, content } = event.choices?.[0]?.delta ?? event.choices?.[0]?.message ?? {};
    const input = (event.response ?? event).output ?? [{ role: 'assistant', content }];
    const said = turnsOf({ input });
    if (event.error || tool_calls?.length || said.some((turn) => turn.calls.length)) return false;
    spoken += said.map((turn) => turn.text).join('');
  }
  return hasWords(spoken);
}

export function assertAnswered(subject: Subject): void {
  if ('exchanges' in subject) {
    const { reply = {} } = lastExchange(subject);
    if (!isAnswer(reply))
      fail(`There is no answer: the last reply was ${reply.chunks ? 'a stream without one' : quote(reply)}.`);
    return;
  }
  const last = historyOf(subject).at(-1);
  const answer = subject.answer ?? (last?.role === 'assistant' && !last.calls.length ? last.text : '');
  if (!hasWords(answer)) fail(`There is no answer: the history ends with ${quote(last)}.`);
}

/** Each sub-agent started with its task and nothing of its parent's history. Only a server sees enough to tell. */
export function assertIsolated({ exchanges }: Capture): void {
  if (!exchanges) fail('assertIsolated takes a server: a result does not hold what the sub-agents were sent.');
  const requests = exchanges.map(({ request }) => turnsOf(request));
  const seen = new Set<string>();
  let children = 0;
  for (const [returned, turns] of requests.entries()) {
    for (const { id, index, args, result } of callsOf('task', turns)) {
      const task = args.description;
      if (typeof task !== 'string' || result === undefined || seen.has(id + task)) continue;
      seen.add(id + task);
      // The child ran after the request that produced the call, and before the one that carries its result.
      const parent = turns.slice(0, index);
      const isParent = (other: Turn[]) =>
        other.length === index && other.every((turn, at) => turn.text === parent[at]?.text);
      const between = requests.slice(requests.slice(0, returned).findLastIndex(isParent) + 1, returned);
      const opening = (matches: (text: string) => boolean) =>
        between.find((other) => other.some((turn) => turn.role === 'user' && matches(turn.text)));
      const child = opening((text) => text === task) ?? opening((text) => text.includes(task));
      if (!child) continue;
      children++;
      const history = parent.filter(({ role, text }) => role !== 'system' && role !== 'developer' && text.trim());
      for (const { role, text, at } of child) {
        const rest = text.replace(task, '');
        const leak = history.find((turn) =>
          turn.text.length < minLeakLength ? rest.trim() === turn.text : rest.includes(turn.text),
        );
        if (leak || role === 'assistant' || role === 'tool') {
          fail(`The sub-agent for ${quote(task)} saw its parent's history at ${at}: ${quote(leak?.text ?? text)}`);
        }
      }
    }
  }
  if (!children) fail('There is no isolation to check: no task call started a sub-agent on this server.');
}
