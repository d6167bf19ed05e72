import { deepStrictEqual, ok } from 'node:assert';
import { parseJson, textOf } from 'deeploop';
import * as fc from 'fast-check';
import t from 'tap';
import { repeatParser } from '../../lib/openai/repeats.ts';
import { scripted } from '../support.ts';
import { ask, frame, replay, stream } from './support.ts';

const d = (index, id, name, args) => ({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const _ = undefined;
const P1 = '{"p":1}';
const P2 = '{"p":2}';
const callsOf = ({ message }) => (message.tool_calls ?? []).map(({ function: call }) => call.name + call.arguments);

for (const [name, deltas, want] of [
  ['no index', [d(_, 'a', 'f', P1), d(_, 'b', 'f', '{"p"'), d(_, _, _, ':2}')], [`f${P1}`, `f${P2}`]],
  ['a constant index', [d(0, 'a', 'f', P1), d(0, 'b', 'f', P1)], [`f${P1}`, `f${P1}`]],
  ['a constant index and no ids', [d(0, '', 'f', P1), d(0, '', 'f', ''), d(0, '', '', P2)], [`f${P1}`, `f${P2}`]],
  [
    'odd indexes, interleaved',
    [d(3, 'a', 'f', '{"p"'), d(-1, 'b', 'g', '{"p"'), d(3, '', '', ':1}'), d(-1, _, _, ':2}')],
    [`f${P1}`, `g${P2}`],
  ],
  [
    'two calls that share an id',
    [d(0, 'a', 'f', ''), d(1, 'a', 'f', ''), d(0, 'a', _, P1), d(1, 'a', _, P2)],
    [`f${P1}`, `f${P2}`],
  ],
  [
    'two calls that share an id and an index',
    [d(0, 'a', 'f', P1), d(0, 'a', 'f', P2), d(0, 'a', 'g', '')],
    [`f${P1}`, `f${P2}`, 'g'],
  ],
  ['two identical calls with no ids', [d(0, _, 'f', P1), d(1, _, 'f', P1)], [`f${P1}`, `f${P1}`]],
  ['one call under several indexes', [d(0, 'a', 'f', P1), d(1, 'a', 'f', P1)], [`f${P1}`]],
  ['a fresh id on each fragment', [d(0, 'a', 'f', '{"p"'), d(0, 'b', '', ':1}'), d(0, 'c', '', '')], [`f${P1}`]],
  [
    'the id and name on every delta',
    [d(0, 'a', 'f', '{"p":{}'), d(0, 'a', 'f', '}'), d(0, 'a', 'f', '')],
    ['f{"p":{}}'],
  ],
  [
    'the name after the arguments',
    [d(0, 'a', '', P1), d(0, _, 'f'), d(0, 'b', '', P2), d(0, _, 'g')],
    [`f${P1}`, `g${P2}`],
  ],
  ['the name in pieces', [d(0, 'a', 'get_'), d(0, _, 'time'), d(0, _, _, P1)], [`get_time${P1}`]],
  ['the name in pieces under its id', [d(0, 'a', 'get_'), d(0, 'a', 'time'), d(0, 'a', _, P1)], [`get_time${P1}`]],
  ['a placeholder and no id', [d(0, _, 'f', '{}'), d(0, _, 'f', P1)], [`f${P1}`]],
  ['arguments as an object', [d(0, 'a', 'f', { p: 1 })], [`f${P1}`]],
  [
    'a closing repeat, encoded twice',
    [d(0, 'a', 'f', '{"p"'), d(0, 'a', _, ':1}'), d(0, 'a', 'f', JSON.stringify(P1))],
    [`f${P1}`],
  ],
  ['a nameless closing repeat', [d(0, 'a', 'f', '{"p"'), d(0, _, _, ':1}'), d(0, _, _, P1)], [`f${P1}`]],
  ['cumulative fragments', [d(0, 'a', 'f', '{"p'), d(0, _, _, '{"p":'), d(0, _, _, P1)], [`f${P1}`]],
  ['fragments that only look cumulative', [d(0, 'a', 'f', '{"p":'), d(0, _, _, '{"p":1}}')], ['f{"p":{"p":1}}']],
  ['a placeholder before the arguments', [d(0, 'a', 'f', '{}'), d(0, _, _, P1)], [`f${P1}`]],
  ['a placeholder, with the name repeated', [d(0, 'a', 'f', '{}'), d(0, 'a', 'f', P1)], [`f${P1}`]],
]) {
  t.test(`calls with ${name}`, async (t) => {
    const { model } = await scripted(t, [{ chunks: stream(deltas) }]);
    t.same(callsOf((await ask(model)).reply), want);
  });
}

const hi = frame({ content: 'Hi' });
const stop = frame({}, 'stop');
const whole = { choices: [{ message: { content: 'Hi' } }] };

for (const [name, reply] of [
  ['no [DONE]', { chunks: [hi, stop] }],
  ['no finish reason', { chunks: [hi, 'data: [DONE]'] }],
  ['no last line end', { chunks: [hi, stop.trim()] }],
  ['an unknown finish reason', { chunks: [hi, frame({}, 'eos')] }],
  [
    'a BOM, comments, pings and no space',
    { chunks: ['\ufeff: wait\n\ndata:\n\nevent: ping\ndata: x\n\n', hi.replace(' ', ''), stop] },
  ],
  ['no blank lines', { chunks: [hi.slice(0, -1), stop] }],
  ['data over several lines', { chunks: [hi.replace('"delta"', '\ndata: "delta"'), stop] }],
  [
    'chunks with no choice or no delta',
    { chunks: ['data: {"choices":[]}\n\n', hi, 'data: {"choices":[{}]}\n\ndata: null\n\n', stop] },
  ],
  [
    'a choice that is not the first',
    { chunks: [frame({ content: 'H' }), frame({ content: 'i' }).replace('0', '1'), stop] },
  ],
  ['an empty delta beside the message', { body: { choices: [{ ...whole.choices[0], delta: { content: '' } }] } }],
  ['the whole message again at the end', { chunks: [hi, `data: ${JSON.stringify(whole)}\n\n`, stop] }],
  ['plain JSON that is called a stream', { body: `\n\n${JSON.stringify(whole)}`, contentType: 'text/event-stream' }],
  ['a stream that is called JSON', { chunks: [hi, stop], contentType: 'application/json' }],
  ['a connection left open after [DONE]', { text: 'Hi', stall: '[DONE]\n\n' }],
  ['a connection left open after the finish', { text: 'Hi', stall: -1 }],
]) {
  t.test(`a reply with ${name}`, async (t) => {
    const { model } = await scripted(t, [reply], { model: { idleTimeout: 300, maxRetries: 0 } });
    const { reply: { message, stopped } = {}, text, error } = await ask(model);
    t.strictSame([error, message?.content, text, stopped], [undefined, 'Hi', 'Hi', undefined]);
  });
}

t.test('a plain reply keeps every call, in any choice', async (t) => {
  const calls = [P1, ''].flatMap((args) => d(_, 'a', 'f', args).tool_calls);
  const { reply } = await replay([JSON.stringify({ choices: [...whole.choices, { message: { tool_calls: calls } }] })]);
  t.same([reply.message.content, callsOf(reply)], ['Hi', [`f${P1}`, 'f']]);
});

t.test('finish reasons', async (t) => {
  const outcome = async (finish) => {
    const { reply, error } = await replay([hi, frame({}, finish), frame({}, ''), 'data: [DONE]\n\n']);
    return error ? `${error.kind} ${error.passing}` : reply.stopped;
  };
  for (const [finish, want] of Object.entries({
    length: 'truncated',
    model_length: 'truncated',
    MAX_TOKENS: 'truncated',
    sensitive: 'refused',
    insufficient_system_resource: 'server true',
    network_error: 'server true',
    'function_call_filter: MALFORMED_FUNCTION_CALL': 'server true',
    model_context_window_exceeded: 'overflow false',
  })) {
    t.equal(await outcome(finish), want, finish);
  }
});

const pieces = (text, cuts) => {
  const at = [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b), text.length];
  return at.slice(1).map((end, i) => text.slice(at[i], end));
};
const cuts = fc.array(fc.nat(), { maxLength: 8 });
const words = fc
  .array(fc.constantFrom('a', ' ', '\n', '<', '</', '文', '😀', '"', 'data: ', '\u2028', '[DONE]'))
  .map((parts) => parts.join(''));
const holds = (t, ...property) => t.resolves(fc.assert(fc.property(...property), { seed: 11, numRuns: 300 }));

t.test('however a think block is split, it streams as reasoning and stays raw in the message', async (t) => {
  await holds(t, words, words, fc.boolean(), cuts, async (thought, answer, thinks, at) => {
    const content = thinks ? `\n<think>${thought}</think>\n\n${answer}` : answer;
    const { reply, text, reasoning } = await replay(stream(pieces(content, at).map((piece) => ({ content: piece }))));
    deepStrictEqual([text, reasoning], thinks ? [answer.trimStart(), thought] : [answer, '']);
    deepStrictEqual([textOf(reply.message), reply.message.content ?? ''], [text, content]);
  });
});

t.test('no split or truncation of a stream gives a different success', async (t) => {
  const callArgs = fc.array(fc.tuple(fc.dictionary(words, fc.jsonValue({ maxDepth: 2 })), cuts), { maxLength: 3 });
  const style = fc.record({
    index: fc.constantFrom('own', 0, _),
    repeat: fc.boolean(),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
  });
  await holds(t, words, callArgs, style, cuts, fc.nat(), async (text, list, { index, repeat, lineEnd }, at, length) => {
    const deltas = list.flatMap(([args, splits], n) =>
      pieces(JSON.stringify(args), splits).map((piece, i) =>
        d(index === 'own' ? n : index, ...(repeat || !i ? [`id${n}`, 'f'] : [_, _]), piece),
      ),
    );
    const bytes = Buffer.from(
      stream([{ content: text }, ...deltas])
        .join('')
        .replaceAll('\n', lineEnd),
    );
    const want = [text, list.map(([args]) => `f${JSON.stringify(args)}`)];
    const { reply } = await replay(pieces(bytes, at));
    deepStrictEqual([textOf(reply.message), callsOf(reply)], want);
    const cut = await replay(pieces(bytes.subarray(0, length % bytes.length), at));
    if (cut.error) ok(cut.error.passing, cut.error.message);
    else deepStrictEqual(cut.reply.message, reply.message);
  });
});

t.test('parsing by template gives what JSON.parse gives', async (t) => {
  const tricky = fc.constantFrom('","content":"', '\\', '\0probe', '"}}],"error":{"content":"');
  const text = fc.oneof(words, tricky);
  const line = fc.oneof(
    { weight: 20, arbitrary: text.map((content) => JSON.stringify({ id: 'a', delta: { content }, n: null })) },
    { weight: 1, arbitrary: text.map((raw) => `{"id":"a","delta":{"content":"${raw}"},"n":null}`) },
    { weight: 1, arbitrary: fc.json().map((json) => `{"id":"a","delta":{"content":${json}},"n":null}`) },
    { weight: 1, arbitrary: text.map((content) => `{"content":${JSON.stringify(content)},"content":"\\u0000probe"}`) },
  );
  let reused = 0;
  await holds(t, fc.array(line, { minLength: 150, maxLength: 170 }), async (lines) => {
    const parse = repeatParser();
    let last = {};
    for (const line of lines) {
      const value = parse(line);
      deepStrictEqual(value, parseJson(line));
      if (value && value === last) reused++;
      last = value;
    }
  });
  t.ok(reused > 1000);
});

t.test('a finish for calls that never came is no answer', async (t) => {
  const lost = { chunks: stream([{ content: 'I will deploy it now.', tool_calls: [] }], 'tool_calls') };
  const { model } = await scripted(t, [lost, { text: 'Deployed.' }, lost, lost], { model: { maxRetries: 1 } });
  t.match(await ask(model), { text: /^Deployed\.$/, retries: [{ reason: /but no call/ }] });
  t.match((await ask(model)).error, /but no call/);
  t.match((await replay(stream([{ content: 'I will.' }, { function_call: { name: 'deploy' } }]))).error, /but no call/);
});

t.test('a delta that arrives as a JSON number or boolean is text', async (t) => {
  const deltas = [{ reasoning: 7 }, ...['It costs $', 0, '.', 25, ' ', true].map((content) => ({ content }))];
  const { text, reasoning, reply } = await replay(stream(deltas));
  t.same([text, textOf(reply.message), reasoning], ['It costs $0.25 true', 'It costs $0.25 true', '7']);
});

t.test('a leading block of thought is reasoning, under any of its tags', async (t) => {
  for (const thought of [
    '<think>Hmm.</think>',
    '<thought>Hmm.</thought>',
    '[THINK]Hmm.[/THINK]',
    '<|channel>thoughtHmm.<channel|>',
    '<thinking>Hm</thinking> <think>m.</think>',
  ]) {
    const whole = `${thought}\nIt is <thought>.`;
    const { text, reasoning, reply } = await replay(stream([...whole].map((content) => ({ content }))));
    t.same([reasoning, text, textOf(reply.message)], ['Hmm.', 'It is <thought>.', 'It is <thought>.']);
  }
});
