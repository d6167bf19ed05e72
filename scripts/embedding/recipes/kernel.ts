import { createLoop, type Model, type Plugin } from 'deeploop/core';
import { task, todos } from 'deeploop/plugins';
import { refund } from './tools.js';
import validator from './validators.js';

const subagents = [{ name: 'clerk', description: 'Makes refunds.', tools: [refund] }];

export const supportAgent = (model: Model, plugins: Plugin[] = []) =>
  createLoop({
    model,
    instructions: 'You help customers. Leave refunds to the clerk.',
    plugins: [...plugins, todos(), task({ subagents })],
    validator,
  });
