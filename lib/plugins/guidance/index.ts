// Few choices and plain facts, for a model whose replies are guided. Other models never load the rules.

import type { Plugin } from '../../core/index.ts';
import { taskPrompts } from '../task.ts';
import { todoPrompts } from '../todos.ts';
import type { GuidanceOptions, Guided } from './turn.ts';

export function guidance(options: GuidanceOptions = {}): Plugin<Guided> {
  return {
    name: 'guidance',
    inherit: false,
    initial: {},
    reduce(own, event) {
      if (event.type === 'guidance') return { ...own, ...event.learned };
      if (event.type === 'todos') return { ...own, todos: event.todos };
      if (event.type === 'agent.finished' && event.status === 'failed') return { ...own, doubts: 0 };
      return event.type === 'input' ? {} : own;
    },
    wrapModel: (request, next, ctx) =>
      ctx.agent.model.guided && !request.aside
        ? import('./step.ts').then(({ step }) => step(request, next, ctx, options, { ...todoPrompts, ...taskPrompts }))
        : next(request),
  };
}
