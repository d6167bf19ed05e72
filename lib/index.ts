export { type Agent, createAgent, type RunStream } from './agent.ts';
export * from './core/index.ts';
export { type OpenAIOptions, openai } from './openai/index.ts';
export type { AgentOptions, SubagentOptions } from './options.ts';
export type {} from './plugins/compaction.ts';
export type {} from './plugins/offload.ts';
export type { Prompts } from './plugins/prompts/en.ts';
export type { Todo } from './plugins/todos.ts';
export { type Progress, type Result, RunError } from './result.ts';
