import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { root } from '../embedding/package.ts';
import type { Bench } from './measure.ts';
import { rewrite } from './report.ts';
import { commands } from './sections/commands.ts';
import { interfaces, VARIANTS } from './sections/interfaces.ts';
import { long } from './sections/long.ts';
import { peers, RUNTIMES } from './sections/peers.ts';
import { tenTimes } from './sections/scale.ts';
import { soak } from './sections/soak.ts';
import { turns } from './sections/turns.ts';
import { workspace } from './sections/workspace.ts';
import { stage } from './stage.ts';
import { WORKLOAD_NAMES, type WorkloadName } from './workloads.ts';

const sections = { peers, scale: tenTimes, soak, interfaces, long, turns, workspace, commands };
const runtimes = [...new Set([...Object.keys(RUNTIMES), ...Object.keys(VARIANTS)])];

const HELP = `Usage: npm run bench -- [section ...] [options]

Sections, all by default: ${Object.keys(sections).join(', ')}

  -r, --runtimes a,b   ${runtimes.join(', ')}
  -w, --workloads a,b  ${WORKLOAD_NAMES.join(', ')}
                       With a filter and no section, only "peers" runs.
  -n, --repeats n      measurements behind each median (3)
      --scale x        multiplies every size (1)
      --profile dir    saves a CPU profile of each measurement, which slows it
      --write          rewrites the sections' figures and the chart in docs/performance.md`;

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}

function known<Name extends string>(kind: string, given: string[] | undefined, names: string[]): Name[] | undefined {
  const unknown = given?.find((name) => !names.includes(name));
  return unknown === undefined ? (given as Name[]) : fail(`No ${kind} "${unknown}". There are: ${names.join(', ')}.`);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runtimes: { type: 'string', short: 'r' },
    workloads: { type: 'string', short: 'w' },
    repeats: { type: 'string', short: 'n', default: '3' },
    scale: { type: 'string', default: '1' },
    profile: { type: 'string' },
    write: { type: 'boolean' },
    help: { type: 'boolean', short: 'h' },
  },
});
if (values.help) {
  console.log(HELP);
  process.exit();
}

const filtered = values.runtimes ?? values.workloads;
const [repeats, scale] = [Number(values.repeats), Number(values.scale)];
if (!(Number.isInteger(repeats) && repeats > 0 && scale > 0)) fail('--repeats and --scale take positive numbers.');
if (values.write && (filtered || values.profile || scale !== 1)) fail('--write takes no filter, scale or profile.');
const asked = positionals.length ? positionals : filtered ? ['peers'] : Object.keys(sections);
const chosen = known<keyof typeof sections>('section', asked, Object.keys(sections)) ?? [];

// So that the scratch folders are removed.
process.once('SIGINT', () => process.exit(130));
const bench: Bench = {
  runtimes: known('runtime', values.runtimes?.split(','), runtimes),
  workloads: known<WorkloadName>('workload', values.workloads?.split(','), WORKLOAD_NAMES),
  repeats,
  scale,
  profile: values.profile && resolve(values.profile),
  ...(await stage()),
};

const page = join(root, 'docs/performance.md');
const build = process.features.cached_builtins ? '' : ' (a build with no code cache for its built-in modules)';
const machine = `Measured on ${cpus()[0]?.model}, ${availableParallelism()} cores, ${process.platform}, Node ${process.versions.node}${build}. \
Repeats: ${repeats}. Load average at the start: ${loadavg()[0]?.toFixed(1)}.`;
console.log(machine);
for (const name of chosen) {
  const { text, files = {} } = await sections[name](bench);
  console.log(`\n## ${name}\n\n${text}`);
  if (!values.write) continue;
  if (name === 'peers') rewrite(page, 'machine', machine);
  rewrite(page, name, text);
  for (const [file, content] of Object.entries(files)) writeFileSync(join(root, 'docs', file), content);
}
