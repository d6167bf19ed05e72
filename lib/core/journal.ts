import { coded, type Failure, type StoredEvent } from './events.ts';

/** Keeps the events of one conversation, its sub-agents' included. */
export interface Journal {
  /** The events so far. Works while a run holds the journal. */
  read(): Promise<readonly StoredEvent[]>;
  /** Takes the journal for one run. Rejects while another run holds it. */
  open(): Promise<JournalWriter>;
}

export interface JournalWriter {
  /** What was stored when it was opened. If these are the objects that were appended, only the new ones are folded. */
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

/**
 * The serial commit: one write at a time, in order, and events staged during one write go out together in the next.
 * Nothing is written after a failure, so the journal always holds a prefix of the run. No method rejects, so that
 * failure cannot be caught and passed off as a tool's.
 */
export function serialWriter(
  journal: JournalWriter,
  onWritten: (event: StoredEvent) => void,
  onFailure: (failure: Failure) => void,
) {
  let staged: StoredEvent[] = [];
  let written = Promise.resolve();
  let [isQueued, isBroken] = [false, false];

  function fail(error: unknown): void {
    if (!isBroken) onFailure(coded('journal', error, 'The journal could not be written. '));
    isBroken = true;
  }

  /** Not async, so that a journal that writes at once costs no further promise. */
  function write(): Promise<void> | undefined {
    const events = staged;
    [staged, isQueued] = [[], false];
    if (isBroken) return;
    const announce = () => events.forEach(onWritten);
    try {
      const writing = journal.append(events);
      if (writing?.then) return writing.then(announce, fail);
      announce();
    } catch (error) {
      fail(error);
    }
  }

  function flush(): Promise<void> {
    if (staged.length && !isQueued) [isQueued, written] = [true, written.then(write)];
    return written;
  }

  const close = () =>
    flush()
      .then(() => journal.close())
      .catch(fail);
  return { stage: (event: StoredEvent) => staged.push(event), flush, close };
}
