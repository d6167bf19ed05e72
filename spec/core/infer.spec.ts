import { resolve } from 'node:path';
import t from 'tap';
import ts from 'typescript';

const PROGRAM = `import { defineTool } from '../lib/core/index.ts';
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

defineTool({
  name: 'inferred',
  parameters: {
    type: 'object',
    properties: {
      count: { type: 'integer' },
      unit: { enum: ['kg', 'g'] },
      note: { type: ['string', 'null'] },
      rows: { type: 'array', items: { type: 'object', properties: { id: { const: 1 } }, required: ['id'] } },
      either: { anyOf: [{ type: 'string' }, { type: 'boolean' }] },
      map: { type: 'object', additionalProperties: { type: 'number' } },
      other: { $ref: '#' },
    },
    required: ['count', 'unit'],
  },
  run(args) {
    type Wanted = {
      count: number; unit: 'kg' | 'g'; note?: string | null; rows?: { id: 1 }[]; either?: string | boolean;
      map?: Record<string, number>; other?: any;
    };
    const same: Same<typeof args, Wanted> = true;
    // @ts-expect-error
    return args.missing;
  },
});

const parameters = { type: 'object', properties: { a: { type: 'number' } } };
defineTool({ name: 'loose', parameters, run: ({ a }) => a.toFixed() });
defineTool({ name: 'annotated', parameters: { type: 'object', properties: { a: { type: 'number' } } }, run: ({ a }: { a: number }) => a });
defineTool<{ a: number }>({ name: 'stated', parameters: { type: 'object' }, run: ({ a }) => a.toFixed() });
`;

t.test("a literal JSON Schema gives a tool's arguments their types", async (t) => {
  const file = resolve('spec/program.ts');
  const { options } = ts.parseJsonConfigFileContent(
    ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
    ts.sys,
    '.',
  );
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (resolve(name) === file ? PROGRAM : ts.sys.readFile(name));
  const program = ts.createProgram([file], options, host);
  const problems = program.getSemanticDiagnostics(program.getSourceFile(file));
  t.same(
    problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n')),
    [],
  );
});
