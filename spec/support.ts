import { deepStrictEqual } from 'node:assert';
import { existsSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { createAgent, defineTool, openai } from 'deeploop';
import { mockServer } from 'deeploop/testing';

/** Outside test files, which are not part of the project. Specs that need them skip without them. */
export const shared = new URL('../../shared/', import.meta.url);
export const needsShared = { skip: !existsSync(new URL('recorded', shared)) && 'needs ../shared' };

const published = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false });

/** OpenAPI's `nullable` and 2019's recursion, in terms that a 2020-12 validator reads. */
function as2020(key, value) {
  if (key.startsWith('$recursive')) return undefined;
  // A user message with parts fits two of these alternatives, so no such request could pass as published.
  if (key === 'InputItem') return { anyOf: value.oneOf };
  return value?.nullable === true ? { anyOf: [{ ...value, nullable: undefined }, { type: 'null' }] } : value;
}

/** What OpenAI's own schema finds wrong with a request. */
function schemaErrors(request) {
  if (!published.schemas.openai) {
    published.addSchema(JSON.parse(readFileSync(new URL('openai-schemas.json', shared), 'utf8'), as2020), 'openai');
  }
  const name = request.messages ? 'CreateChatCompletionRequest' : 'CreateResponse';
  const validate = published.getSchema(`openai#/components/schemas/${name}`);
  return validate(request) ? [] : validate.errors;
}

/**
 * A scripted server and a model on it. When the test ends, the script must be used up, and every request must fit
 * OpenAI's schema. `offSchema` is for tests that replay another provider's own forms.
 */
export async function scripted(t, replies, { model: modelOptions = {}, offSchema = false, ...serverOptions } = {}) {
  const server = await mockServer({ replies, ...serverOptions });
  t.teardown(async () => {
    await server.close();
    try {
      server.verify();
      deepStrictEqual(needsShared.skip || offSchema ? [] : server.requests.flatMap(schemaErrors).slice(0, 5), []);
    } catch (error) {
      console.error(error.message); // tap does not show why a teardown failed
      throw error;
    }
  });
  const model = openai({ model: 'scripted', baseURL: server.url, retryDelay: 1, ...modelOptions });
  const events = [];
  const onEvent = (event) => events.push(event);
  return { server, requests: server.requests, model, events, onEvent };
}

/** The same, with an agent. */
export async function setUp(t, replies, options = {}, serverOptions = {}) {
  const context = await scripted(t, replies, serverOptions);
  return { ...context, agent: createAgent({ model: context.model, ...options }) };
}

export const call = (name, args = {}, more = {}) => ({ calls: [{ name, args }], ...more });
export const calls = (...list) => ({ calls: list.map(([name, args = {}]) => ({ name, args })) });
export const delegate = (subagent_type, description) => ['task', { subagent_type, description }];

/** `list('x One', '> Two', 'Three')`: completed, in progress, pending. */
export const list = (...items) =>
  items.map((item) => ({
    content: item.replace(/^[x>] /, ''),
    status: { 'x ': 'completed', '> ': 'in_progress' }[item.slice(0, 2)] ?? 'pending',
  }));
export const plan = (...items) => call('write_todos', { todos: list(...items) });

export const add = defineTool({
  name: 'add',
  description: 'Add two numbers.',
  parameters: { type: 'object', properties: { a: { type: 'number' }, b: { type: 'number' } }, required: ['a', 'b'] },
  run: ({ a, b }) => a + b,
});

/** A tool that takes any arguments and keeps them in `seen`. */
export function spy(name, run = () => 'ok', more = {}) {
  const seen = [];
  const tool = defineTool({
    name,
    run: (args, ctx) => {
      seen.push(args);
      return run(args, ctx);
    },
    ...more,
  });
  return [tool, seen];
}

export const results = ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);
export const ofType = (events, type) => events.filter((event) => event.type === type);
export const never = () => new Promise(() => {});

/** The error of a run that must fail. */
export const failure = (run) =>
  run.then(
    (result) => Promise.reject(new Error(`The run did not fail: ${result.status} ${result.answer}`)),
    (error) => error,
  );
