// A shop's support desk. The orders are sample data in memory; a refund really changes them, and waits for a person.

import { createAgent, defineTool, type Model } from 'deeploop';
import { approval } from 'deeploop/plugins';

export const TASK = 'Look into the late orders. Refund any that are lost, and tell me where the rest stand.';

export function supportDesk(model: Model) {
  const orders = [
    { id: 'A-1042', item: 'Desk lamp', price: 48, status: 'late', parcel: 'Lost at the depot, says the carrier' },
    { id: 'A-1057', item: 'Oolong tea', price: 23, status: 'late', parcel: 'Cleared customs, arrives Thursday' },
    { id: 'A-1061', item: 'Notebook', price: 9, status: 'delivered', parcel: 'Delivered' },
  ];

  function find(id: string) {
    const order = orders.find((order) => order.id === id);
    if (!order) throw new Error(`There is no order ${id}.`);
    return order;
  }

  const parameters = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] };
  const lateOrders = defineTool({
    name: 'late_orders',
    description: 'List the orders that are late.',
    run: () => orders.flatMap(({ id, item, status }) => (status === 'late' ? `${id} ${item}` : [])).join(', '),
  });
  const trackParcel = defineTool({
    name: 'track_parcel',
    description: "Where an order's parcel is.",
    parameters,
    run: ({ order }) => find(order).parcel,
  });
  const refund = defineTool({
    name: 'refund',
    description: 'Pay an order back in full.',
    parameters,
    run({ order: id }) {
      const order = find(id);
      if (order.status === 'refunded') throw new Error(`${id} is already refunded.`);
      order.status = 'refunded';
      return `Refunded $${order.price}`;
    },
  });

  return createAgent({
    model,
    instructions: "You run a shop's support desk. Plan first. Give each order to an investigator of its own.",
    tools: [lateOrders],
    generalPurpose: false,
    subagents: [
      {
        name: 'investigator',
        description: 'Tracks one order, and refunds it if it is lost.',
        instructions: 'Track the order. Refund it only if it is lost. Report in a sentence.',
        tools: [trackParcel, refund],
      },
    ],
    plugins: [approval({ tools: ['refund'] })],
  });
}
