// Drives four runtimes through the same scenarios, and checks the tables of docs/compatibility.md against what they did.
// With --write, it updates the tables instead.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import {
  assertAnswered,
  assertCompleted,
  assertIsolated,
  assertPlanned,
  assertReceipts,
  type MockServer,
  mockServer,
} from 'deeploop/testing';
import { eino, here, node, python, quietEnv, versionOf } from './programs.ts';

interface Run {
  server: MockServer;
  answer?: string;
  todos?: { content: string; status: string }[] | null;
  error?: string;
}

interface Schema {
  type?: string;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const runtimes = {
  deeploop: node('agents/deeploop.ts'),
  [`deepagents JS ${versionOf('package.json', /"deepagents": "(.+)"/)}`]: node('agents/deepagents.ts'),
  [`deepagents Python ${versionOf('requirements.txt', /^deepagents==(.+)/m)}`]: python('agents/deep_agent.py'),
  [`Eino ${versionOf('agents/eino/go.mod', /cloudwego\/eino v(.+)/)}`]: eino,
};

async function run([program = '', ...args]: string[], scenario: string): Promise<Run> {
  const script = JSON.parse(readFileSync(here(`scenarios/${scenario}.json`), 'utf8'));
  const [prompt = ''] = Object.keys(script.replies);
  const server = await mockServer(script);
  try {
    const env = { ...quietEnv, OPENAI_BASE_URL: server.url, OPENAI_API_KEY: 'scripted-key' };
    const { stdout } = await promisify(execFile)(program, [...args, prompt], {
      env,
      cwd: here('../..'),
      timeout: 120_000,
    });
    return { server, ...JSON.parse(stdout) };
  } finally {
    await server.close();
  }
}

function code(text: string, limit = 100): string {
  const clipped = text.length > limit ? `${text.slice(0, limit).trimEnd()}…` : text;
  return text ? `\`${clipped.replace(/\s+/g, ' ').replaceAll('`', "'").replaceAll('|', '\\|')}\`` : 'an empty string';
}

function shapeOf({ type, enum: choices, items, properties, required = [] }: Schema): string {
  if (choices) return choices.toSorted().join(' / ');
  if (items) return `[${shapeOf(items)}]`;
  if (!properties) return `${type}`;
  const fields = Object.entries(properties).map(
    ([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${shapeOf(field)}`,
  );
  return `{ ${fields.sort().join(', ')} }`;
}

const toolsOf = ({ server }: Run) => (server.requests[0]?.tools ?? []).flatMap((tool) => tool.function ?? []);
const schemaOf = (name: string) => (run: Run) =>
  code(shapeOf(toolsOf(run).find((tool) => tool.name === name)?.parameters ?? {}), 200);

function textsOf(server: MockServer, request: number, role: string): string[] {
  const messages = server.requests.at(request)?.messages?.filter((message) => message.role === role) ?? [];
  return messages.map(({ content }) =>
    typeof content === 'string' ? content : (content ?? []).map((part) => part.text).join(''),
  );
}

const results = ({ server }: Run) =>
  [...new Set(textsOf(server, -1, 'tool'))].map((text) => code(text)).join(', then ') || 'nothing';
const list = ({ todos }: Run) => todos?.map(({ content, status }) => `${content} (${status})`).join(', ') || 'none';

function ending({ server, answer = '', error }: Run): string {
  // Generated call ids differ from run to run.
  if (error) return `**fails**: ${code(error.replace(/tool call \w+/, 'tool call …').split('\n')[0] ?? '')}`;
  return answer === server.exchanges.at(-1)?.reply?.text ? 'answers' : `**stops** on ${code(answer)}`;
}

function passes(...assertions: ((server: MockServer) => void)[]) {
  return ({ server }: Run) => {
    try {
      for (const assertion of assertions) assertion(server);
      server.verify();
      return 'pass';
    } catch (error) {
      return `**fail**: ${code((error as Error).message)}`;
    }
  };
}

const observations: Record<string, Record<string, (run: Run) => string>> = {
  'plan-and-finish': {
    'Tools offered': (run) =>
      toolsOf(run)
        .map(({ name }) => name)
        .sort()
        .join(', '),
    '`write_todos` schema': schemaOf('write_todos'),
    '`task` schema': schemaOf('task'),
    Receipt: ({ server }) => code(textsOf(server, -1, 'tool')[0] ?? '', 90),
    'Final list': list,
    'Plan, receipts, 100%, answer': passes(assertPlanned, assertReceipts, assertCompleted, assertAnswered),
  },
  'two-writes': { 'The model is told': results, 'Final list': list, 'The run': ending },
  delegate: {
    'The child is sent': ({ server }) => server.requests[1]?.messages?.map(({ role }) => role).join(', ') ?? 'nothing',
    'Its user message': ({ server }) => code(textsOf(server, 1, 'user').join()),
    'The parent is told': results,
    'Isolation, answer': passes(assertIsolated, assertAnswered),
  },
  'parallel-children': { 'The parent is told': results, 'Isolation, answer': passes(assertIsolated, assertAnswered) },
  'child-plans': {
    'The child has `write_todos`': ({ server }) =>
      server.requests[2]?.tools?.some((tool) => tool.function?.name === 'write_todos') ? 'yes' : 'no',
    "The parent's final list": list,
  },
  'unknown-subagent': { 'The model is told': results, 'The run': ending },
  'empty-child-answer': { 'The parent is told': results, 'The run': ending },
};

const row = (cells: string[]) => `| ${cells.join(' | ')} |`;
const page = here('../../docs/compatibility.md');
const published = readFileSync(page, 'utf8');
let measured = published;

for (const [scenario, rows] of Object.entries(observations)) {
  const runs = await Promise.all(Object.values(runtimes).map((command) => run(command, scenario)));
  const [ours] = runs as [Run];
  ours.server.verify();
  assert.equal(ending(ours), 'answers', `deeploop in ${scenario}`);

  const table = [
    row(['', ...Object.keys(runtimes)]),
    row(['---', ...runs.map(() => '---')]),
    ...Object.entries(rows).map(([label, observe]) => row([label, ...runs.map(observe)])),
  ];
  const place = new RegExp(`(<!-- ${scenario} -->\\n\\n?)(\\|.*\\n)*`);
  assert.match(measured, place, `docs/compatibility.md has no place for ${scenario}`);
  measured = measured.replace(place, (_, marker) => `${marker}${table.join('\n')}\n`);
}

if (process.argv.includes('--write')) writeFileSync(page, measured);
else if (measured !== published) {
  const changed = measured.split('\n').filter((line) => !published.includes(line));
  assert.fail(
    `docs/compatibility.md is out of date; run this again with --write. The run gave:\n${changed.join('\n')}`,
  );
}
console.log(`Four runtimes ran ${Object.keys(observations).length} scripted scenarios, as docs/compatibility.md says.`);
