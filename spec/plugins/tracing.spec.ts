import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import { approval, tracing } from 'deeploop/plugins';
import t from 'tap';
import { call, calls, delegate, failure, never, setUp, spy } from '../support.ts';

t.test('bad arguments throw at once', async (t) => {
  t.throws(() => tracing({ getTracer() {} }), /needs an OpenTelemetry tracer/);
  t.throws(() => tracing({ startActiveSpan() {} }, { contents: true }), /no option "contents"/);
});

const example = new URL('../../scripts/examples/temporal/', import.meta.url);
const isInstalled = existsSync(new URL('node_modules/@opentelemetry/sdk-trace-base', example));
const skip = !isInstalled && !process.env.REQUIRE_SCALING && 'needs the OpenTelemetry SDK: see .ci/scaling';

t.setTimeout(180_000);
t.test('with the official SDK', { skip, timeout: 180_000 }, async (t) => {
  const require = createRequire(example);
  const { context, propagation, SpanKind, SpanStatusCode, trace } = require('@opentelemetry/api');
  const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
  const sdk = require('@opentelemetry/sdk-trace-base');

  function collector(t, { managed = false, sampler = new sdk.AlwaysOnSampler() } = {}) {
    if (managed) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    t.teardown(() => context.disable());
    const exporter = new sdk.InMemorySpanExporter();
    const provider = new sdk.BasicTracerProvider({ sampler, spanProcessors: [new sdk.SimpleSpanProcessor(exporter)] });
    const spans = () => exporter.getFinishedSpans();
    /** Each span as its name and its children, sorted. */
    const tree = (parent) =>
      spans()
        .filter((span) => span.parentSpanContext?.spanId === parent?.spanContext().spanId)
        .map((span) => (tree(span).length ? `${span.name} (${tree(span).join(', ')})` : span.name))
        .sort();
    return {
      tracer: provider.getTracer('spec'),
      spans,
      tree,
      named: (name) => spans().filter((it) => it.name === name),
    };
  }

  const chats = 'chat scripted, chat scripted';
  const task = (name, inside) => `execute_tool task (invoke_agent ${name} (${chats}, ${inside}))`;
  const agentWith = (t, tracer, replies, tools, options, plugins = []) =>
    setUp(t, replies, { tools, plugins: [tracing(tracer, options), ...plugins] });

  for (const managed of [false, true]) {
    t.test(`spans nest through parallel sub-agents, ${managed ? 'with' : 'without'} a context manager`, async (t) => {
      const { tracer, spans, tree } = collector(t, { managed });
      const tools = ['left', 'right'].map((name) => spy(name, () => setImmediate('ok'))[0]);
      const worker = { name: 'worker', description: 'Works.', tools };
      const replies = {
        Go: [calls(delegate('lead', 'Lead'), delegate('worker', 'Left')), { text: 'Done.' }],
        Lead: [calls(delegate('worker', 'Right')), { text: 'Led.' }],
        Left: [call('left'), { text: 'Left.' }],
        Right: [call('right'), { text: 'Right.' }],
      };
      const subagents = [worker, { name: 'lead', description: 'Leads.', subagents: [worker] }];
      const { agent } = await setUp(t, replies, { subagents, plugins: [tracing(tracer)] });
      await Promise.all([agent.run('Go.'), agent.run('Go.')]);

      const children = [task('lead', task('worker', 'execute_tool right')), task('worker', 'execute_tool left')];
      t.same(tree(), Array(2).fill(`invoke_agent main (${chats}, ${children.join(', ')})`));
      const conversations = spans().map((it) => it.spanContext().traceId + it.attributes['gen_ai.conversation.id']);
      t.equal(new Set(conversations).size, 2, 'a trace and a conversation id for each run');
    });
  }

  t.test("a run joins the caller's trace, and a tool's own spans and baggage follow", async (t) => {
    const { tracer, tree } = collector(t, { managed: true });
    const [fetch] = spy('fetch', async () => {
      await setImmediate();
      tracer.startSpan(`GET ${propagation.getActiveBaggage().getEntry('user').value}`).end();
    });
    const { agent } = await agentWith(t, tracer, [call('fetch'), { text: 'Done.' }], [fetch]);
    const baggage = propagation.setBaggage(context.active(), propagation.createBaggage({ user: { value: 'ann' } }));
    await tracer.startActiveSpan('request', {}, baggage, (span) => agent.run('Go.').finally(() => span.end()));
    t.same(tree(), [`request (invoke_agent main (${chats}, execute_tool fetch (GET ann)))`]);
  });

  const [echo] = spy('echo', ({ text }) => text);
  const [boom] = spy('boom', () => Promise.reject(new RangeError('secret failure')));
  const usage = { inputTokens: 30, outputTokens: 4, cachedTokens: 20 };
  const SECRETS = [{ ...calls(['echo', { text: 'secret' }], ['boom']), usage }, { text: 'secret answer' }];

  t.test('has the GenAI attributes, and no content', async (t) => {
    const { tracer, spans, named } = collector(t);
    await (await agentWith(t, tracer, SECRETS, [echo, boom])).agent.run('secret prompt');
    t.match(named('invoke_agent main'), [{ kind: SpanKind.INTERNAL, attributes: { 'gen_ai.agent.name': 'main' } }]);
    t.match(named('chat scripted')[0], {
      kind: SpanKind.CLIENT,
      attributes: {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'openai',
        'gen_ai.request.model': 'scripted',
        'gen_ai.response.finish_reasons': ['tool_call'],
        'gen_ai.usage.input_tokens': 30,
        'gen_ai.usage.output_tokens': 4,
        'gen_ai.usage.cache_read.input_tokens': 20,
      },
    });
    t.match(named('execute_tool boom')[0], {
      status: { code: SpanStatusCode.ERROR },
      attributes: { 'gen_ai.tool.name': 'boom', 'gen_ai.tool.call.id': /\/0\.1$/, 'error.type': 'RangeError' },
    });
    t.notMatch(JSON.stringify(spans().map(({ attributes, status, events }) => [attributes, status, events])), /secret/);
  });

  t.test('has content when asked', async (t) => {
    const { tracer, named } = collector(t);
    await (await agentWith(t, tracer, SECRETS, [echo, boom], { content: true })).agent.run('secret prompt');
    const { attributes } = named('chat scripted')[1];
    t.match(JSON.parse(attributes['gen_ai.input.messages']), [
      { role: 'user', parts: [{ type: 'text', content: 'secret prompt' }] },
      { role: 'assistant', parts: [{ type: 'tool_call', name: 'echo', arguments: { text: 'secret' } }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', response: 'secret' }] },
    ]);
    t.same(JSON.parse(attributes['gen_ai.output.messages']), [
      { role: 'assistant', parts: [{ type: 'text', content: 'secret answer' }], finish_reason: 'stop' },
    ]);
    t.match(named('execute_tool echo')[0].attributes, {
      'gen_ai.tool.call.arguments': '{"text":"secret"}',
      'gen_ai.tool.call.result': 'secret',
    });
    t.match(named('execute_tool boom')[0].status.message, /secret failure/);
  });

  t.test('a failed model call marks its span and its agent', async (t) => {
    const { tracer, spans } = collector(t);
    await failure((await agentWith(t, tracer, [{ status: 401 }], [])).agent.run('Go.'));
    t.same(
      spans().map(({ status, attributes }) => [status.code, attributes['error.type']]),
      ['auth', 'model'].map((type) => [SpanStatusCode.ERROR, type]),
    );
  });

  t.test('an abort ends every span', async (t) => {
    const { tracer, spans } = collector(t);
    const controller = new AbortController();
    const [hang] = spy('hang', () => never(controller.abort()));
    const { agent } = await agentWith(t, tracer, [call('hang')], [hang]);
    await failure(agent.run('Go.', { signal: controller.signal }));
    t.same(
      spans().map(({ attributes }) => attributes['error.type']),
      [undefined, 'aborted', 'aborted'],
    );
  });

  t.test('a pause is no error, and its resume is in the same conversation', async (t) => {
    const { tracer, spans, named } = collector(t);
    const gate = approval({ tools: ['echo'] });
    const { agent } = await agentWith(t, tracer, [call('echo'), { text: 'Done.' }], [echo], {}, [gate]);
    const { journal, asks } = await agent.run('Go.');
    await agent.resume({ journal, answers: { [asks[0].id]: { decision: 'approve' } } });
    t.same(
      named('invoke_agent main').map(({ attributes }) => attributes['deeploop.paused']),
      [true, undefined],
    );
    t.notOk(spans().some(({ status }) => status.code === SpanStatusCode.ERROR));
    t.equal(new Set(spans().map(({ attributes }) => attributes['gen_ai.conversation.id'])).size, 1);
  });

  t.test('a run that is not sampled, or has no SDK behind its tracer, leaves no spans', async (t) => {
    const sampler = new sdk.ParentBasedSampler({ root: new sdk.AlwaysOffSampler() });
    const { tracer, spans } = collector(t, { sampler });
    for (const quiet of [tracer, trace.getTracer('no-op')]) {
      t.equal((await (await agentWith(t, quiet, SECRETS, [echo, boom])).agent.run('Go.')).answer, 'secret answer');
    }
    t.same(spans(), []);
  });
});
