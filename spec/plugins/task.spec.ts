import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'deeploop';
import t from 'tap';
import { add, call, calls, delegate, failure, ofType, results, scripted, setUp, spy, toolNames } from '../support.ts';

const coder = { name: 'coder', description: 'Writes code.', instructions: 'You code.', todos: false };

t.test('a child sees only its task, and the parent only its answer', async (t) => {
  const { agent, requests } = await setUp(
    t,
    {
      SECRET: [calls(delegate('coder', 'Sum it')), { text: 'Ok' }],
      'Sum it': [call('add', { a: 1, b: 2 }, { text: 'SCRATCH' }), { text: 'It is 3.' }],
    },
    { instructions: 'You lead.', subagents: [{ ...coder, tools: [add] }] },
  );
  const result = await agent.run('SECRET');
  t.strictSame(requests[1].messages, [
    { role: 'system', content: 'You code.' },
    { role: 'user', content: 'Sum it' },
  ]);
  t.same(toolNames(requests[1]), ['add']);
  t.same(results(result), ['It is 3.']);
  t.notMatch(JSON.stringify(requests[3]), /SCRATCH/);
  const task = requests[0].tools.at(-1).function;
  t.same(task.parameters.properties.subagent_type.enum, ['general-purpose', 'coder']);
  t.match(task.description, '- coder: Writes code.');
});

t.test("general-purpose has the parent's set-up less task; a named child gets only a plugin's hooks", async (t) => {
  const hooked = [];
  const wrapAgent = (next, { path }) => {
    hooked.push(path.at(-1));
    return next();
  };
  const plugin = { tools: [spy('extra')[0]], instructions: 'PLUGIN', wrapAgent };
  const { agent, requests } = await setUp(
    t,
    {
      Go: [calls(delegate('general-purpose', 'A')), calls(delegate('coder', 'B')), { text: 'Ok' }],
      '*': [{ text: 'x' }],
    },
    { instructions: 'You lead.', tools: [add], plugins: [plugin], subagents: [coder] },
  );
  await agent.run('Go');
  t.same(
    toolNames(requests[1]),
    toolNames(requests[0]).filter((name) => name !== 'task'),
  );
  t.equal(requests[1].messages[0].content, requests[0].messages[0].content);
  t.match(requests[1].messages[0].content, /You lead.*PLUGIN/s);
  t.same(toolNames(requests[3]), []);
  t.equal(requests[3].messages[0].content, 'You code.');
  t.same(hooked, ['main', 'general-purpose', 'coder']);
});

t.test('generalPurpose, taskDescription and a model of its own', async (t) => {
  const other = await scripted(t, [{ text: 'From the other' }]);
  const { agent, requests } = await setUp(
    t,
    [calls(delegate('general-purpose', 'A'), delegate('coder', 'B')), { text: 'Ok' }],
    {
      generalPurpose: false,
      taskDescription: (subagents) => `Pick ${subagents.map(({ name }) => name)}`,
      subagents: [{ ...coder, model: other.model }],
    },
  );
  t.same(results(await agent.run('Go')), [
    'Error: There is no sub-agent "general-purpose". Use one of: coder.',
    'From the other',
  ]);
  t.equal(requests[0].tools.at(-1).function.description, 'Pick coder');
});

t.test('children run at once and nest, with live events and usage for the tree', async (t) => {
  const both = {};
  both.promise = new Promise((resolve) => Object.assign(both, { resolve }));
  const [meet, arrived] = spy('meet', () => (arrived.length === 2 ? both.resolve() : both.promise));
  const usage = { inputTokens: 100, outputTokens: 10, cachedTokens: 1 };
  const script = (...replies) => replies.map((reply) => ({ ...reply, usage }));
  const { agent, events, onEvent } = await setUp(
    t,
    {
      Go: script(calls(delegate('lead', 'Lead 1'), delegate('lead', 'Lead 2')), { text: 'Ok' }),
      Lead: script(calls(delegate('coder', 'Code')), { text: 'Led' }),
      Code: script(call('meet'), { text: 'Coded' }),
    },
    { subagents: [{ name: 'lead', description: 'Leads.', subagents: [{ ...coder, tools: [meet] }] }] },
  );
  const result = await agent.run('Go', { onEvent });
  const coded = ofType(events, 'text').filter(({ text }) => text === 'Coded');
  t.same(
    coded.map(({ path }) => path.join()),
    ['main,lead,coder', 'main,lead,coder'],
  );
  t.not(coded[0].agentId, coded[1].agentId);
  const taskCalls = ofType(events, 'tool.started').filter(({ name }) => name === 'task');
  t.same(
    ofType(events, 'agent.started')
      .slice(1)
      .map(({ parentCall }) => parentCall)
      .sort(),
    taskCalls.map(({ callId }) => callId).sort(),
  );
  t.equal(ofType(events, 'agent.finished').length, 5);
  t.strictSame(JSON.parse(JSON.stringify(events)), events, 'events are plain JSON');
  t.has(result.usage, { inputTokens: 1000, outputTokens: 100, cachedTokens: 10, unreportedCalls: 0 });
  t.has(result.usage.byAgent, { main: { inputTokens: 200 }, lead: { inputTokens: 400 }, coder: { inputTokens: 400 } });
});

t.test('a child that fails, runs out of steps or says nothing is an error result, and its usage counts', async (t) => {
  const usage = { inputTokens: 500, outputTokens: 0 };
  const step = (a) => call('add', { a, b: 1 }, { text: `Step ${a}`, usage });
  const { agent } = await setUp(
    t,
    (_, { prompt, step: n }) =>
      ({
        Go: [calls(...['Fine', 'Down', 'Long', 'Mute'].map((job) => delegate('coder', job))), { text: 'Ok' }].map(
          (reply) => ({ ...reply, usage: { inputTokens: 50, outputTokens: 0 } }),
        ),
        Fine: [{ text: 'Yes', usage }],
        Down: [step(0), { status: 500 }],
        Long: [step(0), step(1)],
        Mute: [{ usage: false }, { usage: false }],
      })[prompt][prompt === 'Mute' ? 0 : n],
    { subagents: [{ ...coder, tools: [add], maxSteps: 2 }] },
  );
  const result = await agent.run('Go');
  t.match(results(result), [
    /^Yes$/,
    /^Error: .*\(model\).*500/,
    /^Error: .*\(max_steps\).*partial.*Step 1/s,
    /^Error: .*\(no_answer\)/,
  ]);
  t.has(result.usage, { inputTokens: 2100, unreportedCalls: 2 });
  t.ok(result.usage.estimatedTokens > 0);
});

for (const how of ['signal', 'leaving the loop']) {
  t.test(`${how} stops a streaming child, a queued one and a tool`, async (t) => {
    const signals = [];
    const [wait] = spy('wait', (_, { signal }) => sleep(60_000, signals.push(signal), { signal }));
    const first = calls(['wait'], delegate('coder', 'A'), delegate('coder', 'B'));
    const { agent, requests } = await setUp(t, [first, { text: 'Working on it', stall: 2 }], {
      tools: [wait],
      subagents: [coder],
      limits: { modelCalls: 1 },
    });
    const controller = new AbortController();
    const run = agent.stream('Go', { signal: controller.signal });
    const loop = async () => {
      for await (const event of run) {
        if (event.type !== 'text') continue;
        if (how !== 'signal') break;
        controller.abort();
      }
    };
    await (how === 'signal' ? t.rejects(loop, { code: 'aborted' }) : loop());
    const error = await failure(run.result);
    t.equal(error.code, 'aborted');
    t.ok(signals[0].aborted);
    t.match(results(error.partial), Array(3).fill(/interrupted and its outcome is unknown/));
    await sleep(50);
    t.equal(requests.length, 2, 'the queued child never asked');
  });
}

t.test('a tree that spawns without end is bounded in depth, total and calls in flight', async (t) => {
  let inFlight = 0;
  let peak = 0;
  const { model } = await scripted(t, async (_, { step }) => {
    peak = Math.max(peak, ++inFlight);
    await sleep(2);
    inFlight--;
    return step ? { text: 'Ok' } : calls(...[1, 2, 3, 4, 5].map((n) => delegate('self', `Job ${n}`)));
  });
  const self = { name: 'self', description: 'Recurses.', subagents: [] };
  self.subagents.push(self);
  const run = async (limits) => {
    const result = await createAgent({ model, subagents: [self], limits }).run('Go');
    const errors = ofType(await result.journal.read(), 'tool.finished').filter(({ isError }) => isError);
    return { calls: result.usage.modelCalls, error: errors[0].content };
  };
  t.match(await run({ depth: 2, modelCalls: 3 }), { calls: 2 * (1 + 5 + 25), error: /limits\.depth/ });
  t.equal(peak, 3);
  t.match(await run({ subagents: 12 }), { calls: 2 * 13, error: /limits\.subagents/ });
});
