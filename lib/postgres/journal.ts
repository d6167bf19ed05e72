// A thread's row is a lease, which its holder renews. The lease only says when another worker may take over. Safety
// comes from each append naming its holder in the statement that writes, so no clock or stall can let two append.

import { checkOptions, JOURNAL_FORMAT, type Journal, type JournalWriter, type StoredEvent } from '../core/index.ts';
import { recent } from '../recent.ts';
import type { Pool } from './tables.ts';

export interface PostgresJournalOptions {
  /** In milliseconds: how long a dead worker keeps its thread, and a write waits for a database that is down. */
  lease?: number;
}

// A row's xmin is the transaction that last wrote it, so the sum changes if any known row is edited, deleted or restored.
const READ = `
  select format, length, event::text, events.xmin::text as written,
    (select sum(xmin::text::bigint) from deeploop_events where thread_id = $1 and position <= $2)::text as digest
  from deeploop_threads left join deeploop_events events on thread_id = id and position > $2
  where id = $1 order by position`;

// These three begin with the same values: the thread's id, the holder and the lease.
const TAKE = `
  insert into deeploop_threads as thread (id, holder, held_until, format) values ($1, $2, now() + $3::interval, $4)
  on conflict (id) do update set holder = $2, held_until = excluded.held_until
  where thread.holder is null or thread.held_until < now() returning 1`;

const RENEW = 'update deeploop_threads set held_until = now() + $3::interval where id = $1 and holder = $2';

// Harmless to repeat, as it must be when a connection breaks between the commit and the answer.
const APPEND = `
  with held as (
    update deeploop_threads
    set held_until = now() + $3::interval, length = $5, updated_at = now(), todos = coalesce($8::text::json, todos)
    where id = $1 and holder = $2 and length in ($4, $5) returning id, xmin::text as written
  ), added as (
    insert into deeploop_events (thread_id, position, type, event)
    select id, $4 + number, type, event::json
    from held, unnest($6::text[], $7::text[]) with ordinality as batch (type, event, number) on conflict do nothing
  ) select written from held`;

const EXPIRY = 'select held_until::text from deeploop_threads where id = $1';
const RELEASE = 'update deeploop_threads set holder = null, held_until = null where id = $1 and holder = $2';

/** A thread's first events, the size of their texts, and the sum of their rows' xmin. */
type Known = { events: StoredEvent[]; size: number; digest: number };

const lastClosed = /* @__PURE__ */ new WeakMap<Pool, ReturnType<typeof recent<Known>>>();

/** The journal of one conversation, in the tables that `setUpPostgres` makes. */
export function postgresJournal(pool: Pool, threadId: string, options: PostgresJournalOptions = {}): Journal {
  if (typeof pool?.query !== 'function') throw new TypeError('postgresJournal needs a pg pool, then a thread id.');
  // Half a surrogate pair would be stored as U+FFFD, and so give two ids one thread.
  if (typeof threadId !== 'string' || !/^[^\0\p{Surrogate}]{1,500}$/u.test(threadId)) {
    throw new TypeError('postgresJournal needs a thread id: well-formed text of 1 to 500 characters, without NUL.');
  }
  checkOptions('postgresJournal', options, { lease: 'count' });
  const { lease = 15_000 } = options;
  if (lease > DAY) throw new TypeError(`postgresJournal: a lease is at most a day, not ${lease} ms.`);
  const thread = `Thread ${JSON.stringify(threadId)}`;

  async function query(text: string, ...values: unknown[]) {
    try {
      return (await pool.query(text, [threadId, ...values])).rows;
    } catch (cause) {
      if (codeOf(cause) !== UNDEFINED_TABLE) throw cause;
      throw new Error('The tables are missing. Call `await setUpPostgres(pool)` first.', { cause });
    }
  }

  /** Adds the events that follow those that are `known`. */
  async function read(known: Known = { events: [], size: 0, digest: 0 }): Promise<Known> {
    const { events } = known;
    const rows = await query(READ, events.length);
    if (events.length && Number(rows[0]?.digest) !== known.digest) return read();
    const { format = JOURNAL_FORMAT, length = 0 } = rows[0] ?? {};
    if (format !== JOURNAL_FORMAT) {
      throw new Error(`${thread} has format ${format}, and this release reads ${JOURNAL_FORMAT}. Upgrade deeploop.`);
    }
    for (const { event, written } of rows.filter(({ event }) => event) as Record<'event' | 'written', string>[]) {
      events.push(JSON.parse(event));
      known.size += event.length;
      known.digest += Number(written);
    }
    if (events.length !== length) throw new Error(`${thread} is damaged: it has ${events.length} of ${length} events.`);
    return known;
  }

  async function open(): Promise<JournalWriter> {
    const claim = [crypto.randomUUID(), `${lease} milliseconds`];

    // A dead holder's lease runs out while we wait. A live one renews it.
    let expiry: unknown;
    while (!(await query(TAKE, ...claim, JOURNAL_FORMAT)).length) {
      const latest = (await query(EXPIRY))[0]?.held_until;
      expiry ??= latest;
      if (latest && latest !== expiry) {
        throw new Error(`${thread} is held by another run. Wait for that run, or use a thread for each conversation.`);
      }
      await sleep(PAUSE);
    }

    let renewal: Promise<unknown> | undefined;
    const heart = setInterval(() => {
      renewal ??= query(RENEW, ...claim)
        .catch(() => {}) // The next append finds out if the thread was lost.
        .finally(() => (renewal = undefined));
    }, lease / 3);
    heart.unref?.();

    async function close(): Promise<void> {
      clearInterval(heart);
      // All is stored by now, and the lease runs out by itself, so this is no reason to fail a run.
      await query(RELEASE, claim[0]).catch(() => {});
    }

    const cache = lastClosed.get(pool) ?? recent<Known>();
    lastClosed.set(pool, cache);
    const known = await read(cache.take(threadId)).catch(async (error) => {
      await close();
      throw error;
    });
    const { events } = known;

    async function append(batch: readonly StoredEvent[]): Promise<void> {
      const plan = batch.findLast(({ type, path }) => type === 'todos' && path.length === 1);
      const todos = plan?.type === 'todos' ? JSON.stringify(plan.todos) : null;
      const { length } = events;
      const texts = batch.map((event) => JSON.stringify(event));
      const columns = [batch.map(({ type }) => type), texts];
      const held = await retry(lease, () => query(APPEND, ...claim, length, length + batch.length, ...columns, todos));
      if (!held.length) throw new Error(`${thread} was taken over or changed during this run, so the run has stopped.`);
      for (const event of batch) events.push(event);
      known.digest += Number(held[0]?.written) * batch.length;
      for (const text of texts) known.size += text.length;
    }

    return {
      events: events.slice(),
      append,
      close() {
        cache.put(threadId, known, known.size);
        return close();
      },
    };
  }

  return { read: async () => (await read()).events, open };
}

const DAY = 86_400_000;
const PAUSE = 200;
const UNDEFINED_TABLE = '42P01';
/** A broken connection (Node's codes, and class 08), a restart, too many clients, or a serialization failure. */
const PASSING = /^(E[A-Z_]+|08...|57P0[123]|53300|40001)$/;

const codeOf = (error: unknown) => (error as { code?: string } | undefined)?.code;
const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Rides out a restart, which would otherwise lose the results of the tools that are running. */
async function retry<T>(patience: number, attempt: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + patience;
  while (true) {
    try {
      return await attempt();
    } catch (error) {
      // pg gives no code to a connection that just ends.
      const isPassing = PASSING.test(codeOf(error) ?? '') || /connect/i.test(codeOf(error) ? '' : String(error));
      if (!isPassing || Date.now() >= deadline) throw error;
      await sleep(PAUSE);
    }
  }
}
