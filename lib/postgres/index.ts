export { type PostgresJournalOptions, postgresJournal } from './journal.ts';
export { type Pool, setUpPostgres } from './tables.ts';
