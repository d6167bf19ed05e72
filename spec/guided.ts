// A scripted guided model. Each reply must fit the request's schema, as a server's grammar would see to.

import { ok } from 'node:assert';
import { Ajv } from 'ajv';
import { setUp } from './support.ts';

const ajv = new Ajv({ strict: false });

export const schemaOf = (request) => request.response_format.json_schema.schema;
export const offered = (request) => schemaOf(request).anyOf.map(({ properties }) => properties.name.const);
export const fits = (request, name, args) => ajv.validate(schemaOf(request), { name, arguments: args });

export const pick =
  (name, args = {}, more = {}) =>
  (request) => {
    ok(fits(request, name, args), `${name} ${JSON.stringify(args)} does not fit ${JSON.stringify(schemaOf(request))}`);
    return { text: JSON.stringify({ name, arguments: args }), ...more };
  };
export const say = (answer, more) => pick('final_answer', { answer }, more);
export const [yes, no] = [say('yes'), say('no')];
export const linesIn = (request) =>
  schemaOf(request).anyOf[0].properties.arguments.properties.answer.properties.line.enum;
export const diagnosis = (request) =>
  say({ line: linesIn(request)[0], cause: 'It is wrong.', solution: 'Mend it.' })(request);

/** With no planning unless asked, so that no script has to start with the question about a plan. */
export const setUpGuided = (t, replies, options = {}, serverOptions = {}) =>
  setUp(t, replies, { todos: false, ...options }, { model: { guided: true }, ...serverOptions });
