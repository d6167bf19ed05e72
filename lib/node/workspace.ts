import {
  type Context,
  checkOptions,
  type Guide,
  type ModelRequest,
  type Plugin,
  type Tool,
  textOf,
} from '../core/index.ts';
import { edited, rewritten, save, versionOf } from './change.ts';
import { type Allow, type Entry, existingFolder, Root } from './root.ts';
import * as schemas from './schemas.ts';
import { overview, Search } from './search.ts';
import { readPage, readWhole } from './text.ts';
import validator from './validators.generated.ts';

declare module '../core/events.ts' {
  interface StoredEvents {
    /** This agent has read this version of a file, or made it. */
    'file.seen': { file: string; version: string | undefined };
    /** What this agent is told of the workspace's files. It is stored, so that its system prompt never changes. */
    'workspace.listed': { text: string };
  }
}

export interface WorkspaceOptions {
  root: string;
  /** Leaves out `write_file` and `edit_file`. */
  readOnly?: boolean;
  /** Protects more paths, or opens `.env` files or `.git`. Nothing opens the journal, or a path outside the root. */
  allow?: Allow;
}

const PAGING = /offset|limit|column|encoding/;

type Versions = ReadonlyMap<string, string | undefined>;

/** `known` is `latest` as of the model's last reply: it wrote that turn's calls without seeing any of their results. */
interface Seen {
  known: Versions;
  latest: Versions;
  listing?: string;
}

/** A guided model uses whatever it is offered. So it edits only after a read, and pages once something mentions that. */
function narrowed({ guide, messages }: ModelRequest, own: readonly { name: string }[], hasRead: boolean): Guide {
  const pages = messages.some((message) => PAGING.test(textOf(message)));
  const tools = guide?.tools?.flatMap((tool) => {
    if (tool.name === 'edit_file' && !hasRead) return [];
    if (pages || !own.some(({ name }) => name === tool.name)) return tool;
    const properties = Object.entries(tool.parameters.properties ?? {}).filter(([name]) => !PAGING.test(name));
    return { ...tool, parameters: { ...tool.parameters, properties: Object.fromEntries(properties) } };
  });
  return { ...guide, tools };
}

/** File tools that stay inside one folder. */
export function workspace(options: WorkspaceOptions): Plugin<Seen> {
  checkOptions('workspace', options, { root: 'string', readOnly: 'boolean', allow: 'function' });
  const folder = existingFolder('workspace: root', options.root);
  const rootFor = (ctx: Context) => new Root(folder, options.allow, (ctx.journal as { path?: string }).path);
  const search = (path: string, ctx: Context) => new Search(rootFor(ctx), path, ctx.signal);
  const see = (file: Entry, ctx: Context, version = versionOf(file)) =>
    ctx.record({ type: 'file.seen', file: file.name, version });

  const readers: Tool[] = [
    {
      name: 'list_files',
      description: 'List one folder. In all file tools, paths are relative to the workspace.',
      parameters: schemas.listFiles,
      run: ({ path = '.', offset = 0 }, ctx) => search(path, ctx).list(offset),
    },
    {
      name: 'read_file',
      description: 'Read a text file: skip offset lines, show up to limit.',
      parameters: schemas.readFile,
      async run({ file_path, ...page }, ctx) {
        const file = rootFor(ctx).find(file_path);
        const version = versionOf(file);
        const text = await readPage(file, page, ctx.signal);
        if (!options.readOnly) await see(file, ctx, version);
        // A small model copies the line numbers into its edits.
        return ctx.agent.model.guided ? text.replace(/^\d+\t/gm, '') : text;
      },
    },
    {
      name: 'glob',
      description: 'Find files by name, as in *.py or src/**/*.{js,ts}.',
      parameters: schemas.glob,
      run: ({ pattern, path = '.', offset = 0 }, ctx) => search(path, ctx).glob(pattern, offset),
    },
    {
      name: 'grep',
      description: 'Find lines by text or regular expression; a leading (?i) ignores case. glob filters the files.',
      parameters: schemas.grep,
      run: ({ pattern, path = '.', glob, offset = 0, encoding }, ctx) =>
        search(path, ctx).grep(pattern, glob || '*', offset, encoding || undefined),
    },
  ];

  const writers: Tool<Record<string, string>, Seen | undefined>[] = [
    {
      name: 'write_file',
      description: 'Create a file, or replace all of one that you have read.',
      parameters: schemas.writeFile,
      async run({ file_path = '', content = '' }, ctx) {
        if (file_path.endsWith('/')) throw new Error('Name a file. Its folders are made as needed.');
        const file = rootFor(ctx).locate(file_path, 'write');
        const version = versionOf(file);
        const old = version ? readWhole(file) : '';
        if (old && !ctx.own) throw new Error('Replacing a file needs workspace() in plugins, not only its tools.');
        if (old && ctx.own?.known.get(file.name) !== version) {
          const why = ctx.own?.known.has(file.name) ? 'has changed since you read it' : 'already exists';
          throw new Error(`${file.name} ${why}. Read it before you replace it, or use edit_file.`);
        }
        save(file, rewritten(old, content), version);
        await see(file, ctx);
        return `Wrote ${file.name}.`;
      },
    },
    {
      name: 'edit_file',
      description: 'Replace exact text in a file. old_string must be unique, unless replace_all is set.',
      parameters: schemas.editFile,
      async run({ file_path = '', old_string = '', new_string = '', replace_all }, ctx) {
        const file = rootFor(ctx).find(file_path, 'write');
        const version = versionOf(file);
        const [content, count] = edited(readWhole(file), old_string, new_string, !!replace_all);
        save(file, content, version);
        if (ctx.own?.latest.get(file.name) === version) await see(file, ctx);
        return `Edited ${file.name} in ${count} ${count > 1 ? 'places' : 'place'}.`;
      },
    },
  ];

  const tools = [
    ...readers.map((tool) => ({ ...tool, validator, replayable: true })),
    ...(options.readOnly ? [] : writers.map((tool) => ({ ...tool, validator }))),
  ];

  return {
    name: 'workspace',
    tools,
    initial: { known: new Map(), latest: new Map() },
    reduce(seen, event) {
      if (event.type === 'file.seen') return { ...seen, latest: new Map(seen.latest).set(event.file, event.version) };
      if (event.type === 'workspace.listed') return { ...seen, listing: event.text };
      return event.type === 'reply' ? { ...seen, known: seen.latest } : seen;
    },
    wrapModel(request, next, ctx) {
      // Hooks reach every descendant, and one of those may have no files, or another folder.
      if (!request.tools.length || ctx.agent.tools.byName.get('read_file')?.tool !== tools[1]) return next(request);
      if (!ctx.own.listing) void ctx.record({ type: 'workspace.listed', text: overview(rootFor(ctx)) });
      const system = `${request.system}\n\n${ctx.own.listing}`.trimStart();
      return next({ ...request, system, guide: request.guide && narrowed(request, tools, ctx.own.latest.size > 0) });
    },
  };
}
