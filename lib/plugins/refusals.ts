// What a server refused in one turn stays in the history, and would be refused in every later turn too.

import { isRequest, type ModelRequest, type Plugin, textOf } from '../core/index.ts';
import type { Refused } from './withhold.ts';
import type { Wording } from './wording.ts';

const withStandIns = (request: ModelRequest, standIns: Refused['standIns']): ModelRequest =>
  standIns ? { ...request, messages: request.messages.map((message, at) => standIns[at] ?? message) } : request;

export const refusalPrompts = {
  withheld: '[The server refused this message, so it is left out.]',
};

export function refusals({ prompts: given }: Wording<typeof refusalPrompts> = {}): Plugin<Refused> {
  const { withheld } = { ...refusalPrompts, ...given };
  return {
    name: 'refusals',
    initial: {},
    reduce(own, event) {
      switch (event.type) {
        case 'input': {
          const requests = event.messages.filter(isRequest).length;
          const whole = event.replaces || (event.messages.length > 1 && !own.failed);
          const fresh = whole ? 1 : own.failed ? requests || own.fresh : undefined;
          return { ...own, standIns: event.replaces ? undefined : own.standIns, fresh };
        }
        case 'reply':
          if (event.stopped !== 'refused') return own.failed || own.fresh ? { standIns: own.standIns } : own;
          return textOf(event.message).trim() ? { ...own, declined: (own.declined ?? 0) + 1 } : own;
        case 'withheld':
          return { standIns: { ...own.standIns, ...event.messages } };
        case 'agent.finished':
          return event.status === 'failed' && /model|refused/.test(event.code) ? { ...own, failed: true } : own;
        default:
          return own;
      }
    },
    wrapModel(request, next, ctx) {
      const shown = withStandIns(request, ctx.own.standIns);
      if (!ctx.own.fresh) return next(shown);
      return import('./withhold.ts').then(({ withholding }) => withholding(shown, next, ctx, withheld));
    },
  };
}
