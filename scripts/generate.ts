// Compiles each lib/*/schemas.ts into a validators.generated.ts beside it.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { validatorModule } from '../lib/cli/standalone.ts';

const lib = new URL('../lib/', import.meta.url);
for (const folder of readdirSync(lib)) {
  const source = new URL(`${folder}/schemas.ts`, lib);
  if (!existsSync(source)) continue;
  const schemas = await import(source.href);
  const names = Object.keys(schemas);
  const code = await validatorModule(Object.values(schemas), (_, index) => `JSON.stringify(schemas.${names[index]})`);
  const target = new URL('validators.generated.ts', source);
  const text = `// @ts-nocheck\nimport * as schemas from './schemas.ts';\n${code}`;
  // A build may run beside specs that import this file, and they must not find it half written.
  if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
}
