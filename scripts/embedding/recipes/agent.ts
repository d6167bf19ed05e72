import { createAgent, type Model, type Plugin } from 'deeploop';
import { refund } from './tools.js';
import validator from './validators.js';

export const supportAgent = (model: Model, plugins: Plugin[] = []) =>
  createAgent({
    model,
    instructions: 'You help customers. Leave refunds to the clerk.',
    subagents: [{ name: 'clerk', description: 'Makes refunds.', tools: [refund] }],
    plugins,
    validator,
  });
