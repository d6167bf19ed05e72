// What the scripted model says. The tools really run, and its last words follow what they returned.

import type { Replier, Reply } from 'deeploop/testing';
import { planCall } from '../run.ts';

const STEPS = ['Find the late orders', 'Investigate each one', 'Sum up the outcome'];

/** The plan, with this many steps behind it. */
const plan = (done: number) => planCall(STEPS, done);

const paced = (reply: Reply): Reply => ({ delay: 400, interval: 12, chunkSize: reply.calls ? 24 : 3, ...reply });
const on = (name: string, order: string) => ({ name, args: { order } });
const investigate = (order: string) => ({
  name: 'task',
  args: { subagent_type: 'investigator', description: `Investigate order ${order}` },
});

/** One of two texts, by whether the conversation so far has a refund in it. */
const ifRefunded =
  (yes: string, no: string): Replier =>
  (_request, { turns }) =>
    paced({ text: turns.some(({ role, text }) => role === 'tool' && /^Refunded/.test(text)) ? yes : no });

const TEA = 'A-1057 (oolong tea) has cleared customs and arrives on Thursday.';

export const replies = {
  '*': [
    paced({ calls: [plan(0), { name: 'late_orders' }] }),
    paced({
      text: 'Two orders are late. I will have both looked into at once.',
      calls: [plan(1), investigate('A-1042'), investigate('A-1057')],
    }),
    paced({ calls: [plan(3)] }),
    ifRefunded(
      `A-1042 (desk lamp) was lost at the depot, so I refunded its $48.\n${TEA}`,
      `A-1042 (desk lamp) was lost at the depot. It has not been refunded.\n${TEA}`,
    ),
  ],
  'Investigate order A-1042': [
    paced({ calls: [on('track_parcel', 'A-1042')] }),
    paced({ text: 'The parcel is lost, so this order is due a refund.', calls: [on('refund', 'A-1042')] }),
    ifRefunded('Refunded in full.', 'The refund was declined, so the order stands.'),
  ],
  'Investigate order A-1057': [
    paced({ calls: [on('track_parcel', 'A-1057')] }),
    paced({ text: 'Delayed at customs, but on its way. No refund is due.' }),
  ],
};
