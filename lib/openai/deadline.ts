/** A timer that can be moved on every chunk of a stream: putting it off costs no timer work. */
export class Deadline {
  readonly #onExpired: () => void;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerDue = 0;
  #due = 0;

  constructor(onExpired: () => void) {
    this.#onExpired = onExpired;
  }

  allow(ms: number): void {
    const now = performance.now();
    this.#due = now + ms;
    if (this.#timer && this.#timerDue <= this.#due) return;
    this.clear();
    // setTimeout fires at once for anything longer.
    const wait = Math.min(ms, 2 ** 31 - 1);
    this.#timerDue = now + wait;
    this.#timer = setTimeout(() => this.#check(), wait);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #check(): void {
    this.#timer = undefined;
    const left = this.#due - performance.now();
    if (left > 0) this.allow(left);
    else this.#onExpired();
  }
}
