// JSON Schemas in the preset: ajv checks them unless the user brings a validator.

import { coded } from '../core/events.ts';
import {
  type Checker,
  checkerOf,
  type JsonSchema,
  type Mend,
  type Plugin,
  type StandardSchema,
  type Validator,
} from '../core/index.ts';
import { ajv, compileWithAjv } from '../plugins/ajv.ts';

export const mend: Mend = async (...failure) => (await import('./mend.ts')).mend(...failure);

export interface Listed {
  json: JsonSchema;
  validator: Validator;
  owner: string;
}

const compileWith = async (validator: Validator, json: JsonSchema) =>
  (validator === ajv ? compileWithAjv : validator)(json);

/** A JSON Schema or a Standard Schema: what to show the model, and how to check what it sends. */
export class Schema {
  declare readonly json: JsonSchema;
  declare readonly validatesItself: boolean;
  declare readonly check: Checker['check'];
  /** Rejects if the schema is malformed. */
  readonly compile: () => Promise<unknown>;

  constructor(source: JsonSchema | StandardSchema, validator: Validator = ajv) {
    const checker = checkerOf(source, { validator, mend });
    Object.assign(this, checker);
    this.compile = async () => this.validatesItself || compileWith(validator, this.json);
  }
}

/** Milliseconds for the first request to get on its way, before ajv takes the thread for about 40. */
const HEAD_START = 100;

/** Compiles the tree's schemas while its first request is in flight. No reply is taken, and no tool runs, before that. */
export function compiling(schemas: readonly Listed[]): Plugin {
  let compiled: Promise<void> | undefined;
  let isDone = false;
  async function compileAll(): Promise<void> {
    for (const { json, validator, owner } of schemas) {
      await compileWith(validator, json).catch((cause) => {
        throw coded('config', cause, `${owner} cannot be used. `);
      });
    }
    isDone = true;
  }
  const compile = () => (compiled ??= compileAll());

  return {
    name: 'schemas',
    async wrapAgent(next, { messages }) {
      if (compiled || messages.at(-1)?.role === 'assistant') await compile();
      return next();
    },
    wrapModel(request, next) {
      if (isDone) return next(request);
      const timer = setTimeout(() => compile().catch(() => {}), HEAD_START);
      return next(request).finally(() => {
        clearTimeout(timer);
        return compile();
      });
    },
  };
}
