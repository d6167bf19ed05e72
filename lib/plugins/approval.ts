import { type Call, checkOptions, type Plugin, type View } from '../core/index.ts';

export type CallFilter = (call: Call, view: View) => boolean | Promise<boolean>;

export interface ApprovalOptions {
  /** The calls that must wait for a person: tool names, predicates, or a list of both. */
  tools: CallFilter | readonly (string | CallFilter)[];
}

/** Pauses the run with an ask before a matching call, made by this agent or any below it. */
export function approval(options: ApprovalOptions): Plugin {
  checkOptions('approval', options, { tools: 'array|function' });
  const filters = [options.tools].flat();
  if (!filters.every((filter) => typeof filter === 'string' || typeof filter === 'function')) {
    throw new TypeError("approval needs tools: names or predicates, as in approval({ tools: ['send_email'] }).");
  }
  return {
    name: 'approval',
    requires: filters.filter((filter) => typeof filter === 'string'),
    async wrapTool(call, next, ctx) {
      const halt = await ctx.pauseIf(async (judged) => {
        for (const filter of filters)
          if (typeof filter === 'string' ? filter === judged.name : await filter(judged, ctx)) return true;
        return false;
      });
      return halt ?? next(call);
    },
  };
}
