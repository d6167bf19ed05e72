// One measurement, in a process of its own: node worker.js <probe> <server URL> <input as JSON>

import { type Fence, fence } from './fence.ts';

export type Figures = Record<string, number>;
export type Probe<Input> = (input: Input, url: string, network: Fence) => Promise<Figures>;

const [name, url, input] = process.argv.slice(2) as [string, string, string];
const network = fence(url);
const probe: Probe<unknown> = (await import(new URL(`probes/${name}.js`, import.meta.url).href)).default;
const figures = await probe(JSON.parse(input), url, network);
if (network.refused.length) throw new Error(`It tried to reach ${network.refused.join(', ')}.`);
process.stdout.write(`\n${JSON.stringify(figures)}`, () => process.exit());
