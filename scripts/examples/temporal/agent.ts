// The agent that the workers run: it has a clerk look an order up, and refunds it once a person agrees.

import { createAgent, defineTool, type Model } from 'deeploop';
import { approval } from 'deeploop/plugins';
import type pg from 'pg';

/** `refunds` has no unique key on purpose: nothing but the journal keeps a refund from being made twice. */
export const SHOP = `
  create table orders as select id, 1000 + id * 7 as cents from generate_series(1, 10000) as id;
  alter table orders add primary key (id);
  create table refunds (order_id integer, cents integer, call_id text)`;

const integers = (...names: string[]) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'integer' }])),
  required: names,
});

export function refundAgent(model: Model, pool: pg.Pool) {
  const lookUp = defineTool({
    name: 'look_up',
    description: 'Gives the price of an order, and how much of it has been refunded, in cents.',
    parameters: integers('order'),
    replayable: true,
    async run({ order }: { order: number }) {
      const refunded = 'select coalesce(sum(cents), 0)::integer from refunds where order_id = $1';
      const { rows } = await pool.query(`select cents, (${refunded}) as refunded from orders where id = $1`, [order]);
      return rows[0] ?? 'There is no such order.';
    },
  });
  const refund = defineTool({
    name: 'refund',
    description: 'Pays a customer back. If it fails, look the order up before you try again.',
    parameters: integers('order', 'cents'),
    async run({ order, cents }: { order: number; cents: number }, { id }) {
      await pool.query('insert into refunds values ($1, $2, $3)', [order, cents, id]);
      return { cents, refunded: cents };
    },
  });
  return createAgent({
    model,
    instructions: 'You refund orders in full. Plan, have the clerk find the price, then make the refund.',
    tools: [lookUp, refund],
    subagents: [{ name: 'clerk', description: 'Finds the price of an order.', tools: [lookUp] }],
    generalPurpose: false,
    plugins: [approval({ tools: ['refund'] })],
  });
}
