import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';

const folder = new URL('../../scripts/examples/web/test/', import.meta.url);

/** Loads one of the packages that .ci/web installs. */
export const load = createRequire(folder);
export const needsPackages = {
  skip: !existsSync(new URL('node_modules', folder)) && 'needs npm ci in scripts/examples/web/test',
};

/** The events of a whole AG-UI response. */
export const eventsOf = async (response) =>
  (await response.text())
    .split('\n\n')
    .filter((frame) => frame.startsWith('data: '))
    .map((frame) => JSON.parse(frame.slice('data: '.length)));
