export { type AgUiOptions, agUiResponse } from './ag-ui.ts';
export { printable } from './printable.ts';
export { type Terminal, type TerminalView, terminalView } from './terminal.ts';
export { type BarOptions, renderBar, renderTodo, renderTodos, todoProgress } from './todos.ts';
export type { AgUiMessage, AgUiState, AgUiSubagent } from './transcript.ts';
