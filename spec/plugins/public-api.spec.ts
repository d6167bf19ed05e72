import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createAgent } from 'deeploop';
import { build } from 'esbuild';
import t from 'tap';
import { en } from '../../lib/plugins/prompts/en.ts';
import { calls, delegate, list, plan, scripted } from '../support.ts';

t.test(
  "planning and the task router work as a user's plugins, given nothing but the package's root entry",
  async (t) => {
    const outdir = resolve('.tap/public-api');
    mkdirSync(outdir, { recursive: true });
    const asPackage = (build) =>
      build.onResolve({ filter: /core\/index\.ts$/ }, () => ({ path: 'deeploop', external: true }));
    const { metafile } = await build({
      entryPoints: ['lib/plugins/todos.ts', 'lib/plugins/task.ts'],
      outdir,
      bundle: true,
      format: 'esm',
      metafile: true,
      plugins: [{ name: 'as-package', setup: asPackage }],
    });
    t.same(
      Object.keys(metafile.inputs).filter((file) => !file.startsWith('lib/plugins/')),
      [],
    );

    const { todos } = await import(pathToFileURL(`${outdir}/todos.js`).href);
    const { task } = await import(pathToFileURL(`${outdir}/task.js`).href);
    const { model, server } = await scripted(t, {
      Go: [plan('> A'), calls(delegate('sub', 'Job')), { text: 'Early' }, plan('x A'), { text: 'Ok' }],
      Job: [{ text: 'Done' }],
    });
    const subagents = [{ name: 'sub', description: 'Sub.', todos: false }];
    const builtIn = await createAgent({ model, subagents, generalPurpose: false }).run('Go');
    const plugins = [todos(en), task(subagents, en)];
    const own = await createAgent({ model, todos: false, generalPurpose: false, offload: false, plugins }).run('Go');

    t.same([own.answer, own.todos], [builtIn.answer, list('x A')]);
    const sent = server.exchanges.map(({ raw }) => raw.replace(/"(tool_call_)?id":"\w+"/g, ''));
    t.same(sent.slice(6), sent.slice(0, 6), 'they send the same requests as the preset');
  },
);
