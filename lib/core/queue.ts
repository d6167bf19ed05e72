/** Hands items from a producer that never waits to one consumer, as an async iterator. */
export class Queue<T> implements AsyncIterableIterator<T> {
  #items: T[] = [];
  #head = 0;
  #closed = false;
  readonly #waiting: ((result: IteratorResult<T> | Promise<IteratorResult<T>>) => void)[] = [];
  readonly #finished: () => Promise<unknown>;
  readonly #leave: () => Promise<unknown>;

  /** The iteration ends as `finished()` does, once the items run out. Leaving it early calls `leave`. */
  constructor(finished: () => Promise<unknown>, leave: () => Promise<unknown>) {
    this.#finished = finished;
    this.#leave = leave;
  }

  push(value: T): void {
    if (this.#waiting.length) this.#waiting.shift()?.({ value, done: false });
    else if (!this.#closed) this.#items.push(value);
  }

  close(): void {
    this.#closed = true;
    for (const resolve of this.#waiting.splice(0)) resolve(this.next());
  }

  next(): Promise<IteratorResult<T>> {
    if (this.#head < this.#items.length) return Promise.resolve({ value: this.#items[this.#head++] as T, done: false });
    this.#items = [];
    this.#head = 0;
    if (this.#closed) return this.#finished().then(() => ({ value: undefined, done: true }));
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async return(): Promise<IteratorResult<T>> {
    this.#items = [];
    this.close();
    await this.#leave();
    return { value: undefined, done: true };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
