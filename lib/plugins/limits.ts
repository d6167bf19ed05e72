import { Failure, type Plugin } from '../core/index.ts';

export interface Limits {
  /** Levels of sub-agents below the root. */
  depth: number;
  /** Model calls in flight in one run. A cap on `task` calls would deadlock nested agents. */
  modelCalls: number;
  /** Sub-agents in one user turn. */
  subagents: number;
}

/** Bounds a tree of agents. One instance serves the whole tree. */
export function limits({ depth = 4, modelCalls = 16, subagents = 200 }: Partial<Limits> = {}): Plugin {
  const gates = new WeakMap<object, { inFlight: number; waiting: (() => void)[] }>();
  return {
    name: 'limits',
    wrapAgent(next, { path, tree, agentId }) {
      if (path.length - 1 > depth) throw new Failure('limit', `Sub-agents may nest only ${depth} deep (limits.depth).`);
      if ((tree.spawned.get(agentId) ?? 0) >= subagents) {
        throw new Failure('limit', `The limit of ${subagents} sub-agents is used up (limits.subagents).`);
      }
      return next();
    },
    async wrapModel(request, next, { tree }) {
      const gate = gates.get(tree) ?? { inFlight: 0, waiting: [] };
      gates.set(tree, gate);
      if (gate.inFlight < modelCalls) gate.inFlight++;
      else await new Promise<void>((resolve) => gate.waiting.push(resolve));
      try {
        return await next(request);
      } finally {
        const successor = gate.waiting.shift();
        if (successor) successor();
        else gate.inFlight--;
      }
    },
  };
}
