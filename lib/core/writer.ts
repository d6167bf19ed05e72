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
  readonly #staged: StoredEvent[] = [];
  #written = Promise.resolve();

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
    if (this.#staged.length) this.#written = this.#written.then(() => this.#write(this.#staged.splice(0)));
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

  async #write(events: StoredEvent[]): Promise<void> {
    if (!events.length || this.failure) return;
    try {
      await this.#journal.append(events);
    } catch (error) {
      return this.#fail(error);
    }
    for (const event of events) this.#onWritten(event);
  }

  #fail(error: unknown): void {
    this.failure ??= Failure.from('journal', error, 'The journal could not be written. ');
    this.#onFailure(this.failure);
  }
}
