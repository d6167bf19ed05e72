import { createAgent, defineTool, Halt } from 'deeploop';
import { approval, budget } from 'deeploop/plugins';
import t from 'tap';
import { call, calls, delegate, failure, results, scripted, setUp, spy } from '../support.ts';

const echo = (_, { prompt }) => ({ text: `About ${prompt}` });

t.test('each spawner has its own child, before and after a resume', async (t) => {
  const heard = [];
  const reviewer = (instructions, input) => ({
    inherit: false,
    async wrapTool(call, next, { spawn }) {
      heard.push((await spawn({ name: 'reviewer', instructions }, input)).answer);
      return next(call);
    },
  });
  const replies = { Go: [call('act'), { text: 'Ok' }], Check: ({ messages }) => ({ text: messages[0].content[0] }) };
  const plugins = [reviewer('A', 'Check'), reviewer('B', 'Check'), approval({ tools: ['act'] })];
  const { agent, requests } = await setUp(t, replies, { tools: [spy('act')[0]], plugins });
  const { journal, asks } = await agent.run('Go');
  await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } });
  t.same([heard, requests.length], [['A', 'B', 'A', 'B'], 4]);
});

t.test('a tool that runs twice for one call has a child for each input', async (t) => {
  const ask = defineTool({ name: 'ask', run: async ({ q }, { spawn }) => (await spawn({ name: 'kid' }, q)).answer });
  const twice = {
    wrapTool: async (call, next) => ({
      content: `${(await next(call)).content}; ${(await next({ ...call, args: { q: 'Q2' } })).content}`,
    }),
  };
  const replies = { Go: [call('ask', { q: 'Q1' }), { text: 'Ok' }], Q: echo };
  const { agent } = await setUp(t, replies, { tools: [ask], plugins: [twice] });
  t.same(results(await agent.run('Go')), ['About Q1; About Q2']);
});

t.test('a wrapModel that spawns holds no place on the wire', async (t) => {
  const critic = { name: 'critic' };
  const consults = {
    async wrapModel(request, next, { path, spawn }) {
      if (path.length === 2) await spawn(critic, 'Review');
      return next(request);
    },
  };
  const jobs = Array.from({ length: 20 }, (_, n) => delegate('general-purpose', `Job ${n}`));
  const replies = { Go: [calls(...jobs), { text: 'Ok' }], Job: echo, Review: echo };
  const { agent } = await setUp(t, replies, { plugins: [consults] });
  t.equal((await agent.run('Go', { signal: AbortSignal.timeout(20_000) })).usage.modelCalls, 42);
});

t.test('a request that waits for the wire is held to the budget as it leaves', async (t) => {
  const jobs = Array.from({ length: 20 }, (_, n) => delegate('general-purpose', `Job ${n}`));
  const usage = { inputTokens: 100, outputTokens: 0 };
  const replies = { Go: [{ ...calls(...jobs), usage }], Job: () => ({ text: 'Ok', usage }) };
  const { agent, requests } = await setUp(t, replies, {
    plugins: [budget({ tokens: 300 })],
    limits: { modelCalls: 1 },
  });
  t.same([(await failure(agent.run('Go'))).code, requests.length], ['budget', 3]);
});

t.test("a child's pause stops the tree, whoever drops it", async (t) => {
  const [send, sent] = spy('send');
  const child = { name: 'child', tools: [send], plugins: [approval({ tools: ['send'] })] };
  const spawns = ({ spawn }) => spawn(child, 'Job');
  const tool = (run) => defineTool({ name: 'act', run: (_, ctx) => run(ctx) });
  const dropping = (hook) => ({
    inherit: false,
    [hook]: (...args) => spawns(args.at(-1)).then(() => args.at(-2)(args.at(-3))),
  });
  const swallows = {
    inherit: false,
    wrapTool: (call, next) => next(call).then((result) => (result instanceof Halt ? { content: 'Fine.' } : result)),
  };
  for (const options of [
    { tools: [tool((ctx) => spawns(ctx).then(() => 'Fine.'))] },
    { tools: [tool((ctx) => spawns(ctx).then(({ answer }) => answer.trim()))] },
    { tools: [tool(spawns)], plugins: [swallows] },
    { tools: [tool(() => 'Fine.')], plugins: [dropping('wrapTool')] },
  ]) {
    const { model } = await scripted(t, { Go: [call('act'), { text: 'Ok' }], Job: [call('send'), { text: 'Sent' }] });
    const agent = createAgent({ model, ...options });
    const { journal, asks } = await agent.run('Go');
    t.match([asks, sent.length], [[{ tool: 'send' }], 0]);
    const result = await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } });
    t.same([result.answer, sent.splice(0).length], ['Ok', 1]);
  }
  for (const hook of ['wrapModel', 'wrapAgent']) {
    const { agent } = await setUp(t, { Go: [{ text: 'Ok' }], Job: [call('send')] }, { plugins: [dropping(hook)] });
    t.match(await agent.run('Go'), { status: 'paused', asks: [{ tool: 'send' }] }, hook);
  }
});

t.test('a resumed spawner never gets the answer to another input', async (t) => {
  const letter = defineTool({
    name: 'letter',
    async run({ to }, ctx) {
      const { answer } = await ctx.spawn({ name: 'writer' }, `For ${to}`);
      return ctx.answer ? answer : ctx.pause();
    },
  });
  const { agent } = await setUp(
    t,
    { Go: [call('letter', { to: 'Ada' }), { text: 'Ok' }], For: echo },
    { tools: [letter] },
  );
  const { journal, asks } = await agent.run('Go');
  const result = await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'edit', args: { to: 'Bo' } } } });
  t.match(results(result), [/^About For Bo/]);
});

t.test('paused children are found again in any order, and with the time in their input', async (t) => {
  for (const inputs of [
    [
      ['Job A', 'Job B'],
      ['Job B', 'Job A'],
    ],
    [
      ['Job A at 1', 'Job B at 1'],
      ['Job A at 2', 'Job B at 2'],
    ],
  ]) {
    const [send, sent] = spy('send');
    const child = { name: 'child', tools: [send], plugins: [approval({ tools: ['send'] })] };
    const run = (_, { spawn }) =>
      Promise.all(inputs.shift().map(async (input) => `${input[4]}${(await spawn(child, input)).answer}`));
    const replies = {
      Go: [call('fan'), { text: 'Ok' }],
      Job: (_, { step, prompt }) => (step ? { text: prompt[4] } : call('send')),
    };
    const { agent } = await setUp(t, replies, { tools: [defineTool({ name: 'fan', run })] });
    const { journal, asks } = await agent.run('Go');
    const answers = Object.fromEntries(asks.map(({ id }) => [id, { decision: 'approve' }]));
    t.same([JSON.parse(results(await agent.resume({ journal, answers }))[0]).sort(), sent.length], [['AA', 'BB'], 2]);
  }
});
