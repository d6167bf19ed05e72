import { checkOptions, Failure, type Plugin } from '../core/index.ts';
import { whenSent } from './requests.ts';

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
    wrapModel(request, next, { tree }) {
      const check = () => {
        const used = tree.usage.inputTokens + tree.usage.outputTokens + tree.usage.estimatedTokens;
        const message = `The run has used ${used} tokens of its budget of ${tokens}. Resume it with a larger one.`;
        if (used >= tokens) throw new Failure('budget', message);
      };
      // A request may wait for its turn on the wire, while others spend.
      return next(whenSent(request, check));
    },
  };
}
