/** setTimeout fires at once for anything longer. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * A node in a run's tree of cancellation. Each has its own AbortSignal, made on first use: most tools never look
 * at theirs, and one signal shared by many parallel calls makes Node warn of a listener leak.
 */
export class Scope {
  reason: Error | undefined;
  /** Called on cancellation, before the signal's listeners. */
  #onCancel: (() => void) | undefined;
  #controller: AbortController | undefined;
  #children: Set<Scope> | undefined;
  readonly #parent: Scope | undefined;

  constructor(parent?: Scope) {
    this.#parent = parent;
    if (!parent) return;
    this.reason = parent.reason;
    parent.#children ??= new Set();
    parent.#children.add(this);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.reason) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  cancel(reason: Error): void {
    if (this.reason) return;
    this.reason = reason;
    this.#onCancel?.();
    for (const child of this.#children ?? []) child.cancel(reason);
    this.#controller?.abort(reason);
  }

  throwIfCancelled(): void {
    if (this.reason) throw this.reason;
  }

  /** Leaves the tree, and cancels any work that was started here and not waited for. */
  close(): void {
    if (this.#parent) this.#parent.#children?.delete(this);
    for (const child of this.#children ?? []) child.cancel(new Error('The work that started this has ended.'));
  }

  /** Cancels this scope if `work` takes longer than `timeout` milliseconds. With no limit, `work` must heed the signal. */
  within<T>(work: PromiseLike<T>, timeout: number, message: (seconds: number) => string): PromiseLike<T> {
    if (timeout > LONGEST_TIMER) return work;
    const timer = setTimeout(() => this.cancel(new Error(message(timeout / 1000))), timeout);
    return this.race(work).finally(() => clearTimeout(timer));
  }

  /**
   * Settles as `work` does, or rejects `grace` milliseconds after a cancellation that `work` ignores.
   * With no grace, only a result that was ready before the cancellation still counts.
   */
  async race<T>(work: PromiseLike<T>, grace = 0): Promise<T> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      return await new Promise((resolve, reject) => {
        work.then(resolve, reject);
        this.#onCancel = () => {
          if (grace) timer = setTimeout(reject, grace, this.reason);
          else queueMicrotask(() => reject(this.reason));
        };
        if (this.reason) this.#onCancel();
      });
    } finally {
      this.#onCancel = undefined;
      clearTimeout(timer);
    }
  }
}
