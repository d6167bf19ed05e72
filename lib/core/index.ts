// The public API of the core. Every built-in plugin is written against this file alone, as yours would be.

export type { ChildOptions, CorePrompts } from './definition.ts';
export { type ErrorCode, Failure } from './errors.ts';
export type { AgentEvent, Answer, Args, Ask, Ending, LiveEvents, StoredEvent, StoredEvents } from './events.ts';
export { isFailure } from './history.ts';
export type { FromSchema } from './infer.ts';
export type { Input } from './input.ts';
export { JOURNAL_FORMAT, type Journal, type JournalWriter, memoryJournal, type SavedJournal } from './journal.ts';
export { parseJson } from './json.ts';
export {
  type AssistantMessage,
  callsOf,
  isRequest,
  type Message,
  note,
  THINKING_TAGS,
  type ToolCall,
  textOf,
} from './messages.ts';
export {
  type Guide,
  type Model,
  ModelError,
  type ModelErrorKind,
  type ModelIO,
  type ModelRequest,
  type Reply,
  type Tokens,
  type ToolSpec,
  whenSent,
} from './model.ts';
export { checkOptions } from './options.ts';
export {
  type Call,
  type Context,
  Halt,
  type Next,
  type Plugin,
  type Step,
  type ToolResult,
  type View,
} from './plugin.ts';
export type { ResumeOptions, RunOptions } from './run.ts';
export { type Issue, type JsonSchema, Schema, type StandardSchema, type Validator } from './schema.ts';
export { mapSchema } from './subschemas.ts';
export { clip, hash, literal, slice } from './text.ts';
export { charactersIn, historyTokens, requestTokens, textTokens } from './tokens.ts';
export { defineTool, type Tool } from './tool.ts';
export type { Usage } from './tree.ts';
