export { assertAnswered, assertCompleted, assertIsolated, assertPlanned, assertReceipts } from './assertions.ts';
export type { RequestBody, Turn } from './conversation.ts';
export type { DialectName } from './dialects.ts';
export { type Recorder, type RecordOptions, recordServer } from './record.ts';
export { type ReplayOptions, replayServer } from './replay.ts';
export type { Reply } from './reply.ts';
export type { Rule } from './rules.ts';
export type { Replier, Replies, RequestContext } from './script.ts';
export { type Exchange, type MockOptions, type MockServer, mockServer, withMock } from './server.ts';
