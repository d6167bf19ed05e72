import { Failure } from './errors.ts';
import type { StoredEvent } from './events.ts';
import type { JournalWriter } from './journal.ts';

/** The serial commit: one write at a time, in order. Events staged during one write go out together in the next. */
export class SerialWriter {
  /** The first failure. Nothing is written after it, so the journal always holds a prefix of the run. */
  failure: Failure | undefined;
  readonly #journal: JournalWriter;
  readonly #onWritten: (event: StoredEvent) => void;
  readonly #onFailure: (failure: Failure) => void;
  #staged: StoredEvent[] = [];
  #written = Promise.resolve();
  /** A write is waiting its turn, and will take whatever is staged by then. */
  #queued = false;

  constructor(journal: JournalWriter, onWritten: (event: StoredEvent) => void, onFailure: (failure: Failure) => void) {
    this.#journal = journal;
    this.#onWritten = onWritten;
    this.#onFailure = onFailure;
  }

  stage(event: StoredEvent): void {
    this.#staged.push(event);
  }

  /** Never rejects, so a journal's failure cannot be caught and passed off as a tool's. */
  flush(): Promise<void> {
    if (this.#staged.length && !this.#queued) {
      this.#queued = true;
      this.#written = this.#written.then(() => this.#write());
    }
    return this.#written;
  }

  async close(): Promise<void> {
    await this.flush();
    try {
      await this.#journal.close();
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Not async, so that a journal that writes at once costs no further promise. */
  #write(): Promise<void> | undefined {
    const events = this.#staged;
    this.#staged = [];
    this.#queued = false;
    if (this.failure) return;
    const announce = () => events.forEach(this.#onWritten);
    try {
      const writing = this.#journal.append(events);
      if (writing?.then) return writing.then(announce, (error) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
      return;
    }
    announce();
  }

  #fail(error: unknown): void {
    this.failure ??= Failure.from('journal', error, 'The journal could not be written. ');
    this.#onFailure(this.failure);
  }
}
