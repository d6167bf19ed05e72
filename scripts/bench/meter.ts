import { readFileSync } from 'node:fs';

export const MB = 2 ** 20;

/** Starts the clocks. CPU time is user and system, on all threads, so it includes compilation and collection. */
export function stopwatch(): () => { cpu: number; wall: number } {
  const [cpu, wall] = [process.cpuUsage(), performance.now()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    return { cpu: (user + system) / 1000, wall: performance.now() - wall };
  };
}

/** Peak resident memory. On Linux, `maxRSS` starts from the size of the parent process. */
export function peakMB(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]) / 1024;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}
