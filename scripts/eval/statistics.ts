export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

export function standardError(values: number[]): number {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / (values.length - 1));
}

/** Wilson's 95% interval for a rate seen in `n` cases. It stays honest at 0 and 1, and for small `n`. */
export function wilson(rate: number, n: number): [number, number] {
  const k = 1.96 ** 2 / n;
  const spread = Math.sqrt(k * rate * (1 - rate) + (k * k) / 4);
  return [Math.max(0, (rate + k / 2 - spread) / (1 + k)), Math.min(1, (rate + k / 2 + spread) / (1 + k))];
}

/** The chance of a split at least this uneven between two equally good contenders. */
export function signTest(wins: number, losses: number): number {
  const n = wins + losses;
  let tail = 0;
  for (let k = 0, ways = 1; k <= Math.min(wins, losses); ways *= (n - k) / ++k) tail += ways;
  return Math.min(1, (2 * tail) / 2 ** n);
}
