interface Link<T> {
  value?: T;
  next?: Link<T>;
}

/** Once there is a reader, another can join only this early. After that, an item is dropped when all have read it. */
const REPLAYED = 1000;

/** Hands items from a producer that never waits to any number of readers. Each reader gets every item. */
export class Queue<T> {
  hasBeenRead = false;
  #last: Link<T> = {};
  #first: Link<T> | undefined = this.#last;
  #length = 0;
  #readers = 0;
  #closed = false;
  #waiting: (() => void)[] = [];
  readonly #finished: () => Promise<unknown>;
  readonly #leave: () => Promise<unknown>;

  /** An iteration ends as `finished()` does, once the items run out. The last reader to leave early calls `leave`. */
  constructor(finished: () => Promise<unknown>, leave: () => Promise<unknown>) {
    this.#finished = finished;
    this.#leave = leave;
  }

  push(value: T): void {
    if (this.#closed) return;
    this.#last = this.#last.next = { value, next: undefined };
    if (++this.#length > REPLAYED && this.hasBeenRead) this.#first = undefined;
    this.#wake();
  }

  close(): void {
    this.#closed = true;
    this.#wake();
  }

  #wake(): void {
    if (this.#waiting.length) for (const wake of this.#waiting.splice(0)) wake();
  }

  read(): AsyncIterableIterator<T> {
    let at = this.#first;
    if (!at) throw new Error('The stream is already being read, and its start is gone. Start both readers together.');
    this.hasBeenRead = true;
    this.#readers++;
    const done = { value: undefined, done: true } as const;
    const take = (): IteratorResult<T> | Promise<IteratorResult<T>> => {
      if (!at) return done;
      if (at.next) {
        at = at.next;
        return { value: at.value as T, done: false };
      }
      if (this.#closed) return this.#finished().then(() => done);
      return new Promise((resolve) => this.#waiting.push(() => resolve(take())));
    };
    const iterator = {
      next: () => Promise.resolve(take()),
      return: async () => {
        const wasLast = at && --this.#readers === 0;
        at = undefined;
        this.#wake();
        if (wasLast) await this.#leave();
        return done;
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}
