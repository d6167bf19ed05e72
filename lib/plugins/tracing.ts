// OpenTelemetry spans in the GenAI conventions, made with the user's tracer and no import.

import {
  type Context,
  checkOptions,
  type Ending,
  Failure,
  Halt,
  type Message,
  ModelError,
  messageOf,
  type Plugin,
  parseJson,
  textOf,
} from '../core/index.ts';

type Attributes = Record<string, string | number | boolean | string[] | undefined>;

interface Span {
  setAttributes(attributes: Attributes): unknown;
  setStatus(status: { code: number; message?: string }): unknown;
  end(): void;
}

interface TraceContext {
  getValue(key: symbol): unknown;
  setValue(key: symbol, value: unknown): TraceContext;
  deleteValue(key: symbol): TraceContext;
}

/** The part of an OpenTelemetry tracer that is used. */
export interface Tracer {
  startActiveSpan(name: string, options: object, context: TraceContext, work: (span: Span) => unknown): unknown;
}

export interface TracingOptions {
  /** Puts prompts, replies, arguments, results and error messages in the spans. */
  content?: boolean;
  /** For `gen_ai.provider.name`: `openai` by default, after the protocol. */
  provider?: string;
}

const KINDS = { invoke_agent: 0, execute_tool: 0, chat: 2 }; // INTERNAL and CLIENT
const ERROR = 2;

/** A span for each agent, model call and tool call. A sub-agent's is the child of the call that spawned it. */
export function tracing(tracer: Tracer, options: TracingOptions = {}): Plugin {
  if (typeof tracer?.startActiveSpan !== 'function') {
    throw new TypeError("tracing needs an OpenTelemetry tracer, as in tracing(trace.getTracer('my-app')).");
  }
  checkOptions('tracing', options, { content: 'boolean', provider: 'string' });
  const { content = false, provider = 'openai' } = options;
  /** Each run's open spans, by agent id or place. They are the parents, so nesting needs no context manager. */
  const runs = new WeakMap<object, { rootId: string; spans: Map<string, Span> }>();

  function fail(span: Span, type: string, message: string): void {
    span.setAttributes({ 'error.type': type });
    span.setStatus({ code: ERROR, message: content ? message : undefined }); // A message may quote content.
  }

  function conclude(span: Span, ending: Ending): void {
    if (ending.status === 'failed') fail(span, ending.code, ending.message);
    if (ending.status === 'paused') span.setAttributes({ 'deeploop.paused': true });
  }

  function trace<T>(
    operation: keyof typeof KINDS,
    subject: string | undefined,
    ctx: Context,
    own: Attributes,
    work: (span: Span) => Promise<T | Halt>,
  ): Promise<T | Halt> {
    const run = runs.get(ctx.tree) ?? { rootId: ctx.agentId, spans: new Map<string, Span>() };
    runs.set(ctx.tree, run);
    const [id, parentId] = operation === 'invoke_agent' ? [ctx.agentId, ctx.parentCall] : [ctx.id, ctx.agentId];
    const parent = run.spans.get(parentId ?? '') ?? run.spans.get(run.rootId);
    const attributes = {
      'gen_ai.operation.name': operation,
      'gen_ai.conversation.id': run.rootId,
      'gen_ai.agent.name': ctx.agent.name,
      ...own,
    };
    const name = subject ? `${operation} ${subject}` : operation;
    return tracer.startActiveSpan(name, { kind: KINDS[operation], attributes }, contextUnder(parent), async (span) => {
      run.spans.set(id, span);
      try {
        const outcome = await work(span);
        if (outcome instanceof Halt) conclude(span, outcome.ending);
        return outcome;
      } catch (error) {
        fail(span, typeOf(error), messageOf(error));
        throw error;
      } finally {
        run.spans.delete(id);
        span.end();
      }
    }) as Promise<T | Halt>;
  }

  const modelOf = ({ agent }: Context) => ({
    'gen_ai.provider.name': provider,
    'gen_ai.request.model': agent.model.id,
  });
  const capture = (span: Span, attributes: () => Attributes) => content && span.setAttributes(attributes());

  return {
    name: 'tracing',

    wrapAgent: (next, ctx) =>
      trace('invoke_agent', ctx.agent.name, ctx, modelOf(ctx), async (span) => {
        const ending = await next();
        conclude(span, ending);
        return ending;
      }),

    wrapModel: (request, next, ctx) =>
      trace('chat', ctx.agent.model.id, ctx, modelOf(ctx), async (span) => {
        capture(span, () => ({
          'gen_ai.system_instructions': JSON.stringify([{ type: 'text', content: request.system }]),
          'gen_ai.input.messages': JSON.stringify(request.messages.map(inParts)),
        }));
        const reply = await next(request);
        if (reply instanceof Halt) return reply;
        const { message, stopped, usage } = reply;
        const reason = stopped ? STOPS[stopped] : message.tool_calls?.length ? 'tool_call' : 'stop';
        span.setAttributes({
          'gen_ai.response.finish_reasons': [reason],
          'gen_ai.usage.input_tokens': usage?.inputTokens,
          'gen_ai.usage.output_tokens': usage?.outputTokens,
          'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
        });
        capture(span, () => ({
          'gen_ai.output.messages': JSON.stringify([{ ...inParts(message), finish_reason: reason }]),
        }));
        return reply;
      }),

    wrapTool(call, next, ctx) {
      const attributes = { 'gen_ai.tool.name': call.name, 'gen_ai.tool.call.id': ctx.id };
      return trace('execute_tool', call.name, ctx, attributes, async (span) => {
        capture(span, () => ({ 'gen_ai.tool.call.arguments': JSON.stringify(call.args) }));
        const result = await next(call);
        if (result instanceof Halt) return result;
        if (result.isError) fail(span, typeOf(result.cause), result.content);
        else capture(span, () => ({ 'gen_ai.tool.call.result': result.content }));
        return result;
      });
    },
  };
}

const STOPS = { truncated: 'length', refused: 'content_filter' };

function typeOf(error: unknown): string {
  if (error instanceof Failure) return error.cause instanceof ModelError ? error.cause.kind : error.code;
  return error instanceof Error ? error.name : '_OTHER';
}

function inParts(message: Message): { role: string; parts: object[] } {
  const { role } = message;
  const text = textOf(message);
  if (role === 'tool')
    return { role, parts: [{ type: 'tool_call_response', id: message.tool_call_id, response: text }] };
  const calls = ((role === 'assistant' && message.tool_calls) || []).map(({ id, function: call }) => ({
    type: 'tool_call',
    id,
    name: call.name,
    arguments: parseJson(call.arguments) ?? call.arguments,
  }));
  return { role, parts: text ? [{ type: 'text', content: text }, ...calls] : calls };
}

/**
 * The active context, with `parent` as its span. Every copy of @opentelemetry/api 1.x in a process finds the context
 * manager and the span under these two symbols, so they stand in for importing it.
 */
function contextUnder(parent: Span | undefined): TraceContext {
  const api = Reflect.get(globalThis, Symbol.for('opentelemetry.js.api.1'));
  const active: TraceContext = api?.context?.active() ?? contextOf({});
  return parent ? active.setValue(Symbol.for('OpenTelemetry Context Key SPAN'), parent) : active;
}

const contextOf = (values: Record<symbol, unknown>): TraceContext => ({
  getValue: (key) => values[key],
  setValue: (key, value) => contextOf({ ...values, [key]: value }),
  deleteValue: (key) => contextOf({ ...values, [key]: undefined }),
});
