// A run's events, from a producer that never waits to any number of readers. Each reader gets every event.

import type { AgentEvent } from './events.ts';

interface Link {
  value?: AgentEvent;
  next?: Link;
}

/** Once there is a reader, another can join only this early. After that, an event is dropped when all have read it. */
const REPLAYED = 1000;
/** Milliseconds. A caller may await something else before it starts to read. */
const LOST_AFTER = 1000;
const DONE = { value: undefined, done: true } as const;

export function streamOf<Result>(
  begin: (push: (event: AgentEvent) => void) => {
    result: Promise<Result>;
    send(text: string): void;
    abort(why: string): void;
  },
) {
  let last: Link = {};
  let first: Link | undefined = last;
  let [length, readers, isWatched, hasEnded] = [0, 0, false, false];
  const waiting: (() => void)[] = [];
  const wake = () => {
    if (waiting.length) for (const reader of waiting.splice(0)) reader();
  };

  const { result, send, abort } = begin((value) => {
    last = last.next = { value, next: undefined };
    if (++length > REPLAYED && readers) first = undefined;
    wake();
  });
  const ended = result
    // A failure that nobody looks for becomes an unhandled rejection, as that of a `run` would.
    .catch(
      (error) =>
        isWatched || error.code === 'aborted' || setTimeout(() => isWatched || Promise.reject(error), LOST_AFTER),
    )
    .then(() => {
      hasEnded = true;
      wake();
    });

  function read(): AsyncIterableIterator<AgentEvent> {
    let at = first;
    if (!at) throw new Error('The stream is already being read, and its start is gone. Start both readers together.');
    isWatched = true;
    readers++;
    const take = (): IteratorResult<AgentEvent> | Promise<IteratorResult<AgentEvent>> => {
      if (!at) return DONE;
      if (!at.next) return hasEnded ? result.then(() => DONE) : new Promise((give) => waiting.push(() => give(take())));
      at = at.next;
      return { value: at.value as AgentEvent, done: false };
    };
    const iterator = {
      next: () => Promise.resolve(take()),
      async return() {
        const wasLast = at && --readers === 0;
        at = undefined;
        wake();
        if (wasLast) abort('the loop over its events was left');
        if (wasLast) await ended;
        return DONE;
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }

  return {
    get result() {
      isWatched = true;
      return result;
    },
    send,
    [Symbol.asyncIterator]: read,
  };
}
