// Compiles each lib/*/schemas.ts into a validators.generated.ts beside it.

import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { validatorModule } from '../lib/cli/standalone.ts';

const lib = new URL('../lib/', import.meta.url);
for (const folder of readdirSync(lib)) {
  const source = new URL(`${folder}/schemas.ts`, lib);
  if (!existsSync(source)) continue;
  const schemas = await import(source.href);
  const names = Object.keys(schemas);
  const code = await validatorModule(Object.values(schemas), (_, index) => `JSON.stringify(schemas.${names[index]})`);
  writeFileSync(
    new URL('validators.generated.ts', source),
    `// @ts-nocheck\nimport * as schemas from './schemas.ts';\n${code}`,
  );
}
