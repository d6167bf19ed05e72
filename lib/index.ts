export type * from './core/index.ts';
export {
  callsOf,
  checkOptions,
  Failure,
  Halt,
  isRequest,
  JOURNAL_FORMAT,
  ModelError,
  mapSchema,
  memoryJournal,
  note,
  parseJson,
  RunError,
  textOf,
} from './core/index.ts';
export { type OpenAIOptions, openai } from './openai/model.ts';
export type {} from './plugins/compaction/index.ts';
export type {} from './plugins/offload.ts';
export { whenSent } from './plugins/requests.ts';
export {
  charactersIn,
  clip,
  hash,
  historyTokens,
  isFailure,
  literal,
  requestTokens,
  slice,
  textTokens,
} from './plugins/text.ts';
export type { Todo } from './plugins/todos.ts';
export { type Agent, createAgent } from './preset/agent.ts';
export type { Prompts } from './preset/en.ts';
export { type AgentOptions, defineTool, type SubagentOptions } from './preset/options.ts';
export { Schema } from './preset/schemas.ts';
