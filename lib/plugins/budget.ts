import { checkOptions, Failure, type Plugin } from '../core/index.ts';

/**
 * Fails the run as `budget` once the whole tree has used `tokens` in this user turn, resumes included. It is checked
 * before each request, so requests in flight may pass it. Calls with no reported usage count by estimate.
 */
export function budget(options: { tokens: number }): Plugin {
  checkOptions('budget', options, { tokens: 'count' });
  const { tokens } = options;
  if (!tokens) throw new TypeError('budget needs a number of tokens, as in budget({ tokens: 100_000 }).');
  return {
    name: 'budget',
    wrapModel(request, next, { tree: { usage } }) {
      const used = usage.inputTokens + usage.outputTokens + usage.estimatedTokens;
      if (used < tokens) return next(request);
      throw new Failure(
        'budget',
        `The run has used ${used} tokens of its budget of ${tokens}. Resume it with a larger one.`,
      );
    },
  };
}
