import type { StoredEvent } from '../core/index.ts';

/** A reducer that counts the notes of one kind, afresh in each turn and after a failure. */
export const countNotes =
  (kind: string) =>
  (count: number, event: StoredEvent): number => {
    if (event.type === 'note' && event.kind === kind) return count + 1;
    return event.type === 'input' || (event.type === 'agent.finished' && event.status === 'failed') ? 0 : count;
  };
