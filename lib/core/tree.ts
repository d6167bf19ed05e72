// The second reducer: what is known of a whole tree of agents, folded from all of their events.

import type { Answer, Source, StoredEvent, StoredEvents } from './events.ts';
import type { Tokens } from './model.ts';

export interface Tally extends Tokens {
  modelCalls: number;
  /** Calls for which the server reported no usage. Their tokens are only in `estimatedTokens`. */
  unreportedCalls: number;
  estimatedTokens: number;
}

export interface Usage extends Tally {
  byAgent: Record<string, Tally>;
}

const emptyTally = (): Tally => ({
  inputTokens: 0,
  outputTokens: 0,
  cachedTokens: 0,
  modelCalls: 0,
  unreportedCalls: 0,
  estimatedTokens: 0,
});

/** What the whole tree has done since the user's last turn. */
export class Tree {
  usage: Usage = { ...emptyTally(), byAgent: {} };
  /** Each sub-agent's id, and how many were spawned before it. */
  spawned = new Map<string, number>();
  asks = new Map<string, { asked: StoredEvents['asked'] & Source; answer?: Answer }>();
}

export function reduceTree(tree: Tree, event: StoredEvent): void {
  switch (event.type) {
    case 'input':
      if (event.path.length > 1) tree.spawned.set(event.agentId, tree.spawned.size);
      else Object.assign(tree, new Tree());
      break;
    case 'usage': {
      const { byAgent } = tree.usage;
      const name = event.path.at(-1) as string;
      if (!Object.hasOwn(byAgent, name)) byAgent[name] = emptyTally();
      for (const tally of [tree.usage, byAgent[name] as Tally]) {
        tally.modelCalls++;
        if (!event.tokens) tally.unreportedCalls++;
        tally.estimatedTokens += event.estimate ?? 0;
        tally.inputTokens += event.tokens?.inputTokens ?? 0;
        tally.outputTokens += event.tokens?.outputTokens ?? 0;
        tally.cachedTokens += event.tokens?.cachedTokens ?? 0;
      }
      break;
    }
    case 'asked':
      tree.asks.set(event.id, { asked: event });
      break;
    case 'answered':
      Object.assign(tree.asks.get(event.id) ?? {}, { answer: event.answer });
      break;
  }
}
