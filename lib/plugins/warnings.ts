import type { Plugin } from '../core/index.ts';

/** A `wrapAgent` that reports what went wrong in a plugin's set-up, once in each run. */
export function warnOnce(messages: readonly string[]): Plugin['wrapAgent'] {
  const warned = new WeakSet<object>();
  return (next, { tree, emit }) => {
    if (!warned.has(tree)) for (const message of messages) emit({ type: 'warning', message });
    warned.add(tree);
    return next();
  };
}
