// The tools of an MCP server, through the user's own client: either line of the official one, or anything like them.

import { checkOptions, type JsonSchema, LONGEST_TIMER, type Plugin, type Tool, type Validator } from '../core/index.ts';
import { compileWithAjv } from './ajv.ts';
import { hash } from './text.ts';
import { warnOnce } from './warnings.ts';

export interface McpTool {
  name: string;
  description?: string;
  inputSchema: JsonSchema;
  annotations?: { readOnlyHint?: boolean };
  execution?: { taskSupport?: string };
}

type Page = { tools: McpTool[]; nextCursor?: string };

// biome-ignore lint/suspicious/noExplicitAny: the two official clients disagree on these parameters
type Method = (...args: any[]) => Promise<any>;

export interface McpClient {
  listTools(params?: { cursor: string }): Promise<Page>;
  callTool: Method;
  request?: Method;
}

export interface McpOptions {
  /** Put before each name, to keep two servers' tools apart. */
  prefix?: string;
  /** The tools to offer, by the server's names. All by default. */
  tools?: readonly string[] | ((tool: McpTool) => boolean);
  /** Checks the server's schemas in place of ajv. */
  validator?: Validator;
}

const BUILT_IN = ['task', 'write_todos', 'expand_result'];
const MAX_PAGES = 1000;

/** Lists the tools once. Each that cannot be used is left out, and is a `warning` event at the start of a run. */
export async function mcp(client: McpClient, options: McpOptions = {}): Promise<Plugin> {
  if (typeof client?.listTools !== 'function') throw new TypeError('mcp needs a connected MCP client.');
  checkOptions('mcp', options, { prefix: 'string', tools: 'array|function', validator: 'function' });
  const { prefix = '', validator } = options;
  const listed = await listAll(client);
  const nameOf = legalNames(listed.map((tool) => prefix + tool?.name));

  const tools = new Map<string, Tool>();
  const warnings: string[] = [];
  for (const tool of chosen(listed, options.tools)) {
    try {
      const parameters = await usableSchema(tool, validator);
      if (tools.has(tool.name)) throw new Error('An earlier tool has the same name.');
      tools.set(tool.name, {
        name: nameOf(prefix + tool.name),
        description: String(tool.description ?? ''),
        parameters,
        validator,
        replayable: tool.annotations?.readOnlyHint === true,
        run: (args, { signal }) => call(client, { name: tool.name, arguments: args }, signal),
      });
    } catch (error) {
      if ((error as Error).cause instanceof EvalError) throw error; // No fault of this tool: none would work.
      warnings.push(`Skipped the MCP tool "${tool?.name}": ${(error as Error).message}`);
    }
  }

  return { name: 'mcp', tools: [...tools.values()], wrapAgent: warnOnce(warnings) };
}

/** A result schema that accepts anything, in the forms that the two clients take. */
const UNCHECKED = {
  safeParse: (data: unknown) => ({ success: true, data }),
  '~standard': { version: 1, vendor: 'deeploop', validate: (value: unknown) => ({ value }) },
};

async function listAll(client: McpClient): Promise<McpTool[]> {
  const pages: Page[] = [];
  for (let cursor: string | undefined; pages.length < MAX_PAGES;) {
    const params = cursor ? { cursor } : undefined;
    // The official clients refuse a whole list over one malformed tool, so then the list is fetched unchecked.
    const page: Page = await client.listTools(params).catch(async (error) => {
      const raw = await client.request?.({ method: 'tools/list', params }, UNCHECKED).catch(() => {});
      if (Array.isArray(raw?.tools)) return raw;
      throw error;
    });
    pages.push(page);
    cursor = page.nextCursor;
    if (!cursor) return pages.flatMap(({ tools }) => tools);
  }
  throw new Error(`The MCP server's list of tools had not ended after ${MAX_PAGES} pages.`);
}

function chosen(listed: McpTool[], wanted: McpOptions['tools'] = () => true): McpTool[] {
  if (typeof wanted === 'function') return listed.filter((tool) => wanted(tool));
  const names = listed.map((tool) => tool?.name);
  const missing = wanted.find((name) => !names.includes(name));
  if (missing !== undefined)
    throw new TypeError(`The MCP server has no tool "${missing}". It has: ${names.join(', ')}.`);
  return listed.filter((tool) => wanted.includes(tool?.name));
}

/** Compiled here, because in the agent one malformed schema would fail the whole run. */
async function usableSchema({ name, inputSchema, execution }: McpTool, validator?: Validator): Promise<JsonSchema> {
  if (!name || typeof name !== 'string') throw new Error('It has no name.');
  if (execution?.taskSupport === 'required') throw new Error('It runs only as an MCP task, which is not supported.');
  const schema = { type: 'object', ...inputSchema };
  if (schema.type !== 'object' || typeof (inputSchema ?? {}) !== 'object') {
    throw new Error('Its input schema is not that of an object.');
  }
  await (validator ?? compileWithAjv)(schema);
  return schema;
}

/** A legal name is kept. One that would be too long or clash gets a hash, so no name depends on the list's order. */
function legalNames(names: string[]): (name: string) => string {
  const clean = (name: string) => name.replace(/[^\w-]/g, '_');
  const uses = new Map<string, number>();
  for (const name of new Set(names)) uses.set(clean(name), (uses.get(clean(name)) ?? 0) + 1);
  return (name) => {
    const plain = clean(name);
    if (plain.length <= 64 && !BUILT_IN.includes(plain) && (plain === name || uses.get(plain) === 1)) return plain;
    return `${plain.slice(0, 56)}_${hash(name).toString(36)}`;
  };
}

async function call(client: McpClient, params: object, signal: AbortSignal): Promise<string> {
  // The agent's toolTimeout applies, through the signal, in place of the client's 60 seconds.
  const options = { signal, timeout: LONGEST_TIMER };
  // Version 2 takes the options second. Version 1 takes an optional result schema there.
  const rest = client.callTool.length === 2 ? [options] : [undefined, options];
  const { content, structuredContent, isError } = await client.callTool(params, ...rest);
  const text = content?.length ? content.map(asText).join('\n') : (JSON.stringify(structuredContent) ?? '');
  if (isError) throw new Error(text || 'The tool failed and gave no reason.');
  return text;
}

type Block = Partial<Record<'type' | 'text' | 'data' | 'blob' | 'uri' | 'name' | 'mimeType', string>>;

/** A tool message can hold only text, so media become a note of their type and size. */
function asText(block: Block & { resource?: Block }): string {
  const { type, text, data, blob = data, uri, name, mimeType } = { ...block, ...block.resource };
  if (text !== undefined) return uri ? `[${uri}]\n${text}` : text;
  const size = blob === undefined ? '' : `${Math.floor((blob.replaceAll('=', '').length * 3) / 4)} bytes, not shown`;
  return `[${type}: ${[name, uri, mimeType, size].filter(Boolean).join(', ')}]`;
}
