// Checks every kind of reply against OpenAI's published schemas.
import { existsSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { withMock } from 'deeploop/testing';
import t from 'tap';
import { post, user } from './client.ts';

const source = new URL('../../../shared/openai-schemas.json', import.meta.url);
const kinds = JSON.parse(readFileSync(new URL('../../scripts/interop/clients/replies.json', import.meta.url), 'utf8'));

/** The document mixes OpenAPI 3.0's `nullable` and an older draft's `$recursiveRef` into JSON Schema 2020-12. */
function modernise(_, value) {
  if (!value || typeof value !== 'object' || Array.isArray(value)) return value;
  const { nullable, $recursiveAnchor, $recursiveRef, ...schema } = value;
  return nullable === true ? { anyOf: [schema, { type: 'null' }] } : schema;
}

t.test('replies are valid', { skip: !existsSync(source) && 'needs ../shared/openai-schemas.json' }, async (t) => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } });
  ajv.addSchema(JSON.parse(readFileSync(source, 'utf8'), modernise), 'openai');
  const faults = (name, values) => {
    const validate = ajv.getSchema(`openai#/components/schemas/${name}`);
    return values.length
      ? values.flatMap((value) => (validate(value) ? [] : [value, ajv.errorsText(validate.errors.slice(0, 5))]))
      : ['nothing'];
  };
  t.ok(faults('ResponseStreamEvent', [{ type: 'response.created' }]).length, 'the schemas can refuse');

  for (const [kind, reply] of Object.entries(kinds.replies).flatMap(([kind, list]) =>
    list.map((reply) => [kind, reply]),
  )) {
    if (reply.reset) continue;
    await withMock({ replies: () => reply }, async (server) => {
      const messages = [user('Hi')];
      const tools = [{ type: 'function', name: 'add', parameters: { type: 'object' } }];
      const plain = [
        await post(server, { messages }),
        await post(server, { input: 'Hi', tools }, { path: '/responses' }),
      ];
      const [completion, response] = plain.map((answer) => [answer.json()]);
      t.same(
        faults(reply.error || reply.status ? 'ErrorResponse' : 'CreateChatCompletionResponse', completion),
        [],
        `${kind}: chat`,
      );
      t.same(faults(reply.error || reply.status ? 'ErrorResponse' : 'Response', response), [], `${kind}: responses`);
      if (reply.status) return;

      const chunks = (await post(server, { messages, stream: true, stream_options: { include_usage: true } })).events();
      if (reply.error) t.same(faults('ErrorResponse', [chunks.pop()]), []);
      t.same(faults('CreateChatCompletionStreamResponse', chunks), [], `${kind}: chat stream`);
      const events = (await post(server, { input: 'Hi', tools, stream: true }, { path: '/responses' })).events();
      t.same(faults('ResponseStreamEvent', events), [], `${kind}: responses stream`);
    });
  }
});
