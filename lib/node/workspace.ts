import {
  type Context,
  checkOptions,
  type Guide,
  type ModelRequest,
  type Plugin,
  type Tool,
  textOf,
} from '../core/index.ts';
import { plainValidator as validator } from '../plugins/plain-validator.ts';
import { edited, rewritten, save, versionOf } from './change.ts';
import { refuseLineNumbers } from './numbers.ts';
import { type Allow, type Entry, existingFolder, Root } from './root.ts';
import * as schemas from './schemas.ts';
import { Search } from './search.ts';
import { extent, reduceSeen, type Seen } from './seen.ts';
import { PAGE_TOKENS, readPage, readWhole } from './text.ts';
import { overview } from './walk.ts';

export interface WorkspaceOptions {
  root: string;
  /** Leaves out `write_file` and `edit_file`. */
  readOnly?: boolean;
  /** Protects more paths, or opens those that are guarded by default. Nothing opens the journal, or a path outside the root. */
  allow?: Allow;
}

const PAGING = /offset|limit|column|encoding/;

const UNSEEN = {
  none: 'already exists',
  part: 'has parts that you have not read',
  'another version': 'has changed since you read it',
};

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

interface Change {
  old: string;
  content: string;
  version: string | undefined;
  /** Whether the model will know all of the new content. */
  known: boolean;
  receipt: string;
}

/** File tools that stay inside one folder. */
export function workspace(options: WorkspaceOptions): Plugin<Seen> {
  checkOptions('workspace', options, { root: 'string', readOnly: 'boolean', allow: 'function' });
  const folder = existingFolder('workspace: root', options.root);
  const rootFor = (ctx: Context) => new Root(folder, options.allow, (ctx.journal as { path?: string }).path);
  const search = (path: string, ctx: Context) => new Search(rootFor(ctx), path, ctx.signal);

  /** Saves a change, once a person has approved it if it needs that. Nothing is awaited between the check and the save. */
  function change(root: Root, file: Entry, path: string, edit: Change, ctx: Context): unknown {
    const finish = async () => {
      save(file, edit.content, edit.version);
      if (edit.known) await ctx.record({ type: 'file.seen', file: file.name, version: versionOf(file), from: 0 });
      return edit.receipt;
    };
    return root.needsApproval(file, path, edit.old, edit.content) && !ctx.answer ? ctx.pause() : finish();
  }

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
        // A page that is offloaded does not count as read, so it stays under that bound in a small window too.
        const tokens = Math.min(PAGE_TOKENS, (ctx.agent.model.contextWindow ?? Infinity) / 5);
        const { text: numbered, ...span } = await readPage(file, { ...page, tokens }, ctx.signal);
        // A small model copies the line numbers into its edits.
        const text = ctx.agent.model.guided ? numbered.replace(/^\d+\t/gm, '') : numbered;
        const result = { callId: ctx.id, length: text.length };
        if (!options.readOnly) await ctx.record({ type: 'file.seen', file: file.name, version, ...span, result });
        return text;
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
      run({ file_path = '', content: text = '' }, ctx) {
        if (file_path.endsWith('/')) throw new Error('Name a file. Its folders are made as needed.');
        const root = rootFor(ctx);
        const file = root.locate(file_path, 'write');
        const version = versionOf(file);
        const old = version ? readWhole(file) : '';
        if (old && !ctx.own) throw new Error('Replacing a file needs workspace() in plugins, not only its tools.');
        const seen = old && ctx.own ? extent(ctx.own.known, ctx.own, file.name, version) : 'all';
        if (seen !== 'all')
          throw new Error(`${file.name} ${UNSEEN[seen]}. Read all of it before you replace it, or use edit_file.`);
        refuseLineNumbers(text, old, ctx);
        const content = rewritten(old, text);
        if (version && content === old) return `${file.name} already holds exactly this, so nothing changed.`;
        return change(
          root,
          file,
          file_path,
          { old, content, version, known: true, receipt: `Wrote ${file.name}.` },
          ctx,
        );
      },
    },
    {
      name: 'edit_file',
      description: 'Replace exact text in a file. old_string must be unique, unless replace_all is set.',
      parameters: schemas.editFile,
      run({ file_path = '', old_string = '', new_string = '', replace_all }, ctx) {
        const root = rootFor(ctx);
        const file = root.find(file_path, 'write');
        const version = versionOf(file);
        const old = readWhole(file);
        const [content, count] = edited(old, old_string, new_string, !!replace_all);
        if (content === old) throw new Error('new_string is the same as old_string, so nothing changed.');
        refuseLineNumbers(new_string, old, ctx);
        const known = !!ctx.own && extent(ctx.own.latest, ctx.own, file.name, version) === 'all';
        const receipt = `Edited ${file.name} in ${count} ${count > 1 ? 'places' : 'place'}.`;
        return change(root, file, file_path, { old, content, version, known, receipt }, ctx);
      },
    },
  ];

  const tools = [
    ...readers.map((tool) => ({ ...tool, validator, replayable: true, reads: 'files' })),
    ...(options.readOnly ? [] : writers.map((tool) => ({ ...tool, validator, writes: 'files' }))),
  ];

  return {
    name: 'workspace',
    tools,
    initial: {},
    reduce: reduceSeen,
    wrapModel(request, next, ctx) {
      // Hooks reach every descendant, and one of those may have no files, or another folder.
      if (!request.tools.length || ctx.agent.tools.byName.get('read_file')?.tool !== tools[1]) return next(request);
      if (!ctx.own.listing) void ctx.record({ type: 'workspace.listed', text: overview(rootFor(ctx)) });
      const system = `${request.system}\n\n${ctx.own.listing}`.trimStart();
      return next({ ...request, system, guide: request.guide && narrowed(request, tools, !!ctx.own.latest) });
    },
  };
}
