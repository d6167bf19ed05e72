/** The part of a `pg` pool that is used. Each statement stands alone, so no run keeps a connection. */
export interface Pool {
  query(text: string, values?: unknown[]): Promise<{ rows: Record<string, unknown>[] }>;
}

/** Creates the journals' two tables, unless they exist. Any number of workers may call it, at once too. */
export async function setUpPostgres(pool: Pool): Promise<void> {
  // The columns are json, since jsonb refuses NUL and reorders keys. Without the lock, two set-ups can collide.
  await pool.query(`do $$ begin
    perform pg_advisory_xact_lock(hashtext('deeploop'));
    create table if not exists deeploop_threads (
      id text primary key,
      format integer not null,
      length integer not null default 0,
      holder text,
      held_until timestamptz,
      updated_at timestamptz not null default now(),
      todos json not null default '[]'
    );
    create table if not exists deeploop_events (
      thread_id text references deeploop_threads on delete cascade,
      position integer,
      type text not null,
      event json not null,
      primary key (thread_id, position)
    );
  end $$`);
}
