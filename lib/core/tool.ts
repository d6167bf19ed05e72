import { Failure, messageOf } from './errors.ts';
import type { FromSchema, Open } from './infer.ts';
import { NAME } from './messages.ts';
import type { ToolSpec } from './model.ts';
import { checkOptions, type OptionTypes } from './options.ts';
import type { Context } from './plugin.ts';
import { type JsonSchema, Schema, type StandardSchema, type Validator } from './schema.ts';

export interface Tool<Args = Open, Own = Open> {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description?: string;
  /** Leave it out for a tool that takes no arguments. */
  parameters?: JsonSchema | StandardSchema;
  /** A string goes to the model as it is, any other value as JSON, and a throw as an error result. */
  run(args: Args, ctx: Context<Own>): unknown;
  /** Safe to run again when a crash left its outcome unknown. */
  replayable?: boolean;
  /** Names what it reads or changes, such as `'files'`. A turn's calls on one name keep their order if one `writes`. */
  reads?: string;
  writes?: string;
  /** It is meant to be called until something is ready, so its repeats are no loop. */
  polls?: boolean;
  /** Its results are instructions, which a summary of the history must keep word for word. */
  pinned?: boolean | ((args: Open) => boolean);
  /** In milliseconds; overrides the agent's `toolTimeout`. With `Infinity`, the tool must honour its signal. */
  timeout?: number;
  /** Overrides the agent's `validator`. */
  validator?: Validator;
}

/** Checks a tool, and infers the type of its arguments from a Standard Schema or a literal JSON Schema. */
export function defineTool<Args>(tool: Tool<Args> & { parameters: StandardSchema<Args> }): Tool<Args>;
export function defineTool<const S extends { type: 'object' }>(
  tool: Omit<Tool<FromSchema<S>>, 'parameters'> & { parameters: S },
): Tool<FromSchema<S>>;
export function defineTool<Args = Open>(tool: Tool<Args>): Tool<Args>;
export function defineTool(tool: Tool): Tool {
  const usage = 'defineTool({ name, description, parameters, run }). Plugins, such as approval(…), go in plugins.';
  checkOptions(tool?.name ? `Tool "${tool.name}"` : 'A tool', tool, TOOL_OPTIONS, usage);
  checkName('A tool', tool.name);
  if (!tool.run) throw new TypeError(`Tool "${tool.name}" needs a run function.`);
  if (/Generator/.test(tool.run.constructor.name))
    throw new TypeError(`Tool "${tool.name}" must return its result, not yield it.`);
  return tool;
}

const TOOL_OPTIONS: OptionTypes<Tool> = {
  name: 'string',
  description: 'string',
  parameters: 'object|function',
  run: 'function',
  replayable: 'boolean',
  reads: 'string',
  writes: 'string',
  polls: 'boolean',
  pinned: 'boolean|function',
  timeout: 'count',
  validator: 'function',
};

export function checkName(owner: string, name: unknown): void {
  if (typeof name === 'string' && NAME.test(name)) return;
  throw new TypeError(`${owner} needs a name of 1 to 64 letters, digits, _ or -, not ${JSON.stringify(name)}.`);
}

export const mustFollow = ({ reads, writes }: Tool, earlier: Tool): boolean =>
  (!!writes && writes === earlier.reads) || (!!earlier.writes && [reads, writes].includes(earlier.writes));

export interface Registered {
  readonly tool: Tool;
  readonly schema: Schema;
  /** The index of the plugin that brought it, whose state it sees; -1 for the agent's own. */
  readonly owner: number;
}

const NO_PARAMETERS = { type: 'object', properties: {} };
const anyObject: Validator = () => () => [];

/** One agent's tools. It is filled once, so every request offers the same list. */
export class Registry {
  readonly byName = new Map<string, Registered>();
  readonly specs: ToolSpec[] = [];

  add(tool: Tool, owner: number, validator: Validator | undefined, toolTimeout: number): void {
    const { name, description = '', parameters, timeout = toolTimeout } = defineTool(tool);
    if (this.byName.has(name)) throw new TypeError(`Two tools are named "${name}". Rename or remove one.`);
    try {
      const schema = parameters
        ? new Schema(parameters, tool.validator ?? validator, timeout)
        : new Schema(NO_PARAMETERS, anyObject);
      this.byName.set(name, { tool, schema, owner });
      this.specs.push({ name, description, parameters: schema.json });
    } catch (cause) {
      throw new TypeError(`Tool "${name}": ${messageOf(cause)}`, { cause });
    }
  }

  /** Rejects if a schema is malformed. */
  async compile(): Promise<void> {
    for (const [name, { schema }] of this.byName) {
      try {
        await schema.compile();
        if ((schema.json.type ?? 'object') !== 'object') throw new Error("They must be of type: 'object'.");
      } catch (cause) {
        throw Failure.from('config', cause, `The parameters of tool "${name}" cannot be used. `);
      }
    }
  }
}
