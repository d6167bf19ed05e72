import { deepStrictEqual, ok } from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { replyEvent } from '../../lib/core/calls.ts';
import { corePrompts as prompts } from '../../lib/core/plugin.ts';
import { historyOf } from '../../lib/core/run.ts';
import { initialState, reduce } from '../../lib/core/state.ts';

const toolCall = fc.record({
  id: fc.constantFrom('', 'a', 'b', 'ls:0', 'call00001'),
  function: fc.record({ name: fc.constantFrom('', 'ls'), arguments: fc.oneof(fc.json(), fc.string()) }),
});
const turn = fc.record({
  message: fc.record({
    role: fc.constant('assistant'),
    content: fc.constantFrom(null, '', 'Hi'),
    tool_calls: fc.array(toolCall, { maxLength: 4 }),
  }),
  finishOrder: fc.array(fc.nat(), { minLength: 4, maxLength: 4 }),
  steer: fc.boolean(),
});

/** Folds random turns as the loop would commit them, and looks at the state after every event. */
function play(turns, look) {
  const state = initialState();
  const events = [];
  const commit = (fact) => {
    events.push({ ...fact, path: ['main'], agentId: 'root' });
    reduce(state, events.at(-1));
    look(state, events);
  };
  commit({ type: 'input', messages: [{ role: 'user', content: 'Go' }] });
  for (const { message, finishOrder, steer } of turns) {
    const reply = replyEvent({ message }, { agentId: 'root', state, agent: { prompts } });
    commit(reply);
    if (steer) commit({ type: 'sent', text: 'Steer' });
    const order = reply.calls.map(({ callId }, i) => ({ callId, at: finishOrder[i] })).sort((a, b) => a.at - b.at);
    for (const { callId } of order) commit({ type: 'tool.finished', callId, name: 'ls', content: callId });
    commit({ type: 'delivered' });
  }
  return state;
}

const holds = (t, check) =>
  t.resolves(fc.assert(fc.property(fc.array(turn, { maxLength: 6 }), check), { seed: 7, numRuns: 300 }));

t.test('at every point, each call has a unique id, JSON arguments and one result right after it', async (t) => {
  await holds(t, (turns) => {
    play(turns, (state) => {
      const history = historyOf(state, prompts);
      const expected = history
        .filter(({ role }) => role !== 'tool')
        .flatMap((message) => [message.role, ...(message.tool_calls ?? []).map(({ id }) => id)]);
      deepStrictEqual(
        history.map((message) => message.tool_call_id ?? message.role),
        expected,
      );
      const calls = history.flatMap((message) => message.tool_calls ?? []);
      deepStrictEqual(new Set(calls.map(({ id }) => id)).size, calls.length);
      ok(
        calls.every(
          ({ id, function: call }) => id && call.name && JSON.parse(call.arguments) && call.arguments[0] === '{',
        ),
      );
    });
  });
});

t.test('a stored prefix of the events folds to the state that the run had then', async (t) => {
  await holds(t, (turns) => {
    play(turns, (state, events) => {
      const replayed = initialState();
      for (const event of JSON.parse(JSON.stringify(events))) reduce(replayed, event);
      deepStrictEqual(structuredClone(replayed), structuredClone(state));
    });
  });
});

t.test('the history only grows, and does not depend on the order in which calls finish', async (t) => {
  await holds(t, (turns) => {
    let before = [];
    const { messages } = play(turns, (state) => {
      ok(before.every((message, i) => state.messages[i] === message));
      before = [...state.messages];
    });
    deepStrictEqual(
      play(
        turns.map((turn) => ({ ...turn, finishOrder: [0, 1, 2, 3] })),
        () => {},
      ).messages,
      messages,
    );
    deepStrictEqual(
      messages.filter(({ content }) => content === 'Steer').length,
      turns.filter(({ steer }) => steer).length,
    );
  });
});
