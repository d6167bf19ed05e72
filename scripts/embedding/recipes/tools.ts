import { defineTool } from 'deeploop';

export const refund = defineTool({
  name: 'refund',
  description: 'Refund part of an order.',
  parameters: {
    type: 'object',
    properties: { order: { type: 'string', minLength: 1 }, amount: { type: 'number', exclusiveMinimum: 0 } },
    required: ['order', 'amount'],
  },
  run: ({ order, amount }) => `Refunded ${amount} on order ${order}.`,
});
