export type { RequestBody, Turn } from './conversation.ts';
export type { DialectName } from './dialects.ts';
export type { Reply } from './reply.ts';
export type { Rule } from './rules.ts';
export type { Replier, Replies, RequestContext } from './script.ts';
export { type Exchange, type MockOptions, type MockServer, mockServer, withMock } from './server.ts';
