import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import ts from 'typescript';

const files = readdirSync('lib', { recursive: true })
  .filter((name) => /^(core|plugins|openai|preset)\b.*\.ts$/.test(name))
  .map((name) => join('lib', name));
const importsOf = (file) =>
  ts
    .preProcessFile(readFileSync(file, 'utf8').replace(/^declare module .*/gm, ''))
    .importedFiles.flatMap(({ fileName }) => (fileName.startsWith('.') ? join(dirname(file), fileName) : []));

t.test('no import leads back to its own file, even one of types', async (t) => {
  const clear = new Set();
  const circles = [];
  function visit(file, trail) {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    else if (!clear.has(file)) for (const next of importsOf(file)) visit(next, [...trail, file]);
    clear.add(file);
  }
  for (const file of files) visit(file, []);
  t.ok(
    importsOf(join('lib', 'core', 'loop.ts')).includes(join('lib', 'core', 'state.ts')),
    'imports of types are seen',
  );
  t.same(circles, []);
});
