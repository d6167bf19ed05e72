import type { StoredEvent } from './events.ts';

/** Keeps the events of one conversation, its sub-agents' included. */
export interface Journal {
  /** The events so far. Works while a run holds the journal. */
  read(): Promise<readonly StoredEvent[]>;
  /** Takes the journal for one run. Rejects while another run holds it. */
  open(): Promise<JournalWriter>;
}

export interface JournalWriter {
  /** What was stored when the journal was opened. */
  readonly events: readonly StoredEvent[];
  /** Resolves once the events are durable. Calls never overlap, and none follows one that failed. */
  append(events: readonly StoredEvent[]): Promise<void> | void;
  /** Called once, on every exit. */
  close(): Promise<void> | void;
}

/** The version of the stored events' shapes. A journal that outlives its process stores it, and refuses any other. */
export const JOURNAL_FORMAT = 1;

export interface SavedJournal {
  format: number;
  events: readonly StoredEvent[];
}

/** A journal in memory. To move one, pass `JSON.parse(JSON.stringify(journal))` to a new one. */
export function memoryJournal(saved?: SavedJournal): Journal & { toJSON(): SavedJournal } {
  if (saved && (saved.format !== JOURNAL_FORMAT || !Array.isArray(saved.events))) {
    throw new TypeError(
      `memoryJournal reads { format: ${JOURNAL_FORMAT}, events }, but got ${typeof saved === 'string' ? 'a text: JSON.parse it first' : `format ${saved.format}`}.`,
    );
  }
  const events = [...(saved?.events ?? [])];
  let held = false;
  return {
    toJSON: () => ({ format: JOURNAL_FORMAT, events: [...events] }),
    read: async () => [...events],
    async open() {
      if (held) throw new Error('Another run holds it. Wait for that run, or use a journal for each conversation.');
      held = true;
      return {
        events: [...events],
        append(batch) {
          for (const event of batch) events.push(event);
        },
        close() {
          held = false;
        },
      };
    },
  };
}
