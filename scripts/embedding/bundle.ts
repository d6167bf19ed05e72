import { relative } from 'node:path';
import { type BuildOptions, build } from 'esbuild';

export interface Chunk {
  name: string;
  text: string;
  /** Loaded with the entry point, as against by a later `import()`. */
  eager: boolean;
}

/** Bundles for the web as an application would: no polyfills and no externals. The entry point comes first. */
export async function bundle(folder: string, entry: string, options: BuildOptions = {}): Promise<Chunk[]> {
  const { outputFiles, metafile, warnings } = await build({
    absWorkingDir: folder,
    entryPoints: [entry],
    outdir: 'out',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    ...options,
    metafile: true,
    write: false,
  });
  if (warnings[0]) throw new Error(warnings[0].text);
  const eager = new Set([`out/${entry}`]);
  for (const path of eager) {
    for (const next of metafile.outputs[path]?.imports ?? [])
      if (next.kind === 'import-statement') eager.add(next.path);
  }
  return outputFiles
    .map(({ path, text }) => ({ name: relative(`${folder}/out`, path), text }))
    .map((chunk) => ({ ...chunk, eager: eager.has(`out/${chunk.name}`) }))
    .sort((a, b) => Number(b.name === entry) - Number(a.name === entry));
}
