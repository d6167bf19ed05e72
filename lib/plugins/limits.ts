import { Failure, type Plugin } from '../core/index.ts';

export interface Limits {
  /** Levels of sub-agents below the root. */
  depth: number;
  /** Model calls in flight in one run. A cap on `task` calls would deadlock nested agents. */
  modelCalls: number;
  /** Sub-agents in one user turn. */
  subagents: number;
}

/** Bounds the size of a tree of agents. */
export function limits({ depth = 4, subagents = 200 }: Partial<Limits> = {}): Plugin {
  return {
    name: 'limits',
    wrapAgent(next, { path, tree, agentId }) {
      if (path.length - 1 > depth) throw new Failure('limit', `Sub-agents may nest only ${depth} deep (limits.depth).`);
      if ((tree.spawned.get(agentId) ?? 0) >= subagents) {
        throw new Failure('limit', `The limit of ${subagents} sub-agents is used up (limits.subagents).`);
      }
      return next();
    },
  };
}

/** Caps a tree's requests. It must be innermost: a hook inside it that waited for a child would keep a place from that child. */
export function gate({ modelCalls = 16 }: Partial<Limits> = {}): Plugin {
  const gates = new WeakMap<object, { inFlight: number; waiting: (() => void)[] }>();
  return {
    name: 'gate',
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
