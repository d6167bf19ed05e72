// The public API of the core. Every built-in plugin is written against this file alone, as yours would be.

export {
  createLoop,
  type Loop,
  type LoopOptions,
  type Preset,
  type Progress,
  type Result,
  RunError,
  type RunStream,
} from './agent.ts';
export { errorText } from './calls.ts';
export {
  type AgentEvent,
  type Answer,
  type Args,
  type Ask,
  type Ending,
  type ErrorCode,
  Failure,
  messageOf,
  type StoredEvent,
  type StoredEvents,
} from './events.ts';
export { JOURNAL_FORMAT, type Journal, type JournalWriter, memoryJournal, type SavedJournal } from './journal.ts';
export { checkOptions, copyJson, isObject, parseExactly, parseJson } from './json.ts';
export {
  type AssistantMessage,
  callsOf,
  type Guide,
  isRequest,
  type LiveEvents,
  type Message,
  type Model,
  ModelError,
  type ModelErrorKind,
  type ModelIO,
  type ModelRequest,
  note,
  type Reply,
  THINKING_TAGS,
  type Tokens,
  type ToolCall,
  type ToolSpec,
  textOf,
} from './model.ts';
export {
  type Call,
  type ChildOptions,
  type Context,
  type CorePrompts,
  defineTool,
  Halt,
  type Input,
  type Next,
  type Plugin,
  type Step,
  type Tool,
  type ToolResult,
  type View,
} from './plugin.ts';
export type { ResumeOptions, RunOptions } from './run.ts';
export {
  type Checker,
  checkerOf,
  type FromSchema,
  type Issue,
  type JsonSchema,
  type Mend,
  mapSchema,
  pathOf,
  type StandardSchema,
  type Validator,
} from './schema.ts';
export { LONGEST_TIMER } from './scope.ts';
export type { Usage } from './state.ts';
