#!/usr/bin/env node
// Each command is loaded only when it is asked for.

const argv = process.argv.slice(2);

function command(): Promise<number> {
  if (argv[0] === 'mock') return import('./mock.ts').then(({ mock }) => mock(argv.slice(1)));
  if (argv[0] === 'compile') return import('./compile.ts').then(({ compile }) => compile(argv.slice(1)));
  return import('./main.ts').then(({ main }) => main(argv));
}

const status = await command();
// A user's agent module may hold connections open, so leave as soon as the output is out.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit(status);
