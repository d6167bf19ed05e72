// The scripted model. It knows no prices: every figure in its answer came through the tools and the journal.

import type { Replier, Reply } from 'deeploop/testing';

const call = (name: string, args: object): Reply => ({ calls: [{ name, args }] });
const plan = (price: string, refund: string) =>
  call('write_todos', {
    todos: [
      { content: 'Find the price', status: price },
      { content: 'Make the refund', status: refund },
    ],
  });

export const script: Replier = (_, { prompt, step, turns }) => {
  const order = Number(/\d+/.exec(prompt));
  const last = turns.at(-1)?.text ?? '';
  const figuresIn = (text = '') => (text.startsWith('{') ? JSON.parse(text) : undefined);
  const known = figuresIn(turns.findLast(({ text }) => figuresIn(text))?.text);

  if (prompt.startsWith('Price')) return known ? { text: last } : call('look_up', { order });
  if (step === 0) return plan('in_progress', 'pending');
  if (step === 1) return call('task', { subagent_type: 'clerk', description: `Price order ${order}.` });
  if (step === 2) return plan('completed', 'in_progress');
  // As a careful model would, it checks a call that failed or whose outcome is unknown.
  if (last.startsWith('Error')) return call('look_up', { order });
  if (!known.refunded) return call('refund', { order, cents: known.cents });
  return figuresIn(last)
    ? plan('completed', 'completed')
    : { text: `Refunded ${known.refunded} cents on order ${order}.` };
};
