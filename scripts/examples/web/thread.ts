// The page's copy of the thread, kept up from AG-UI events. `@ag-ui/client` does the same for a larger app.

import type { AgUiMessage, AgUiState } from 'deeploop/progress';

export interface Thread extends AgUiState {
  status: 'idle' | 'running' | 'interrupt' | 'success' | 'cancelled' | 'error';
  messages: AgUiMessage[];
  /** The ids of the calls that wait for approval. */
  asks: string[];
  answer?: string;
  problem?: string;
}

export const emptyThread = (): Thread => ({ status: 'idle', messages: [], todos: [], subagents: {}, asks: [] });

// biome-ignore lint/suspicious/noExplicitAny: the events come from this example's own server
export function apply(thread: Thread, event: any): void {
  const { type, subagentRunId, toolCallId, delta } = event;

  function message(id: string): AgUiMessage {
    const found = thread.messages.findLast((message) => message.id === id);
    if (!found) thread.messages.push({ id, role: 'assistant', content: '', subagentRunId });
    return found ?? message(id);
  }

  switch (type) {
    case 'RUN_STARTED':
      Object.assign(thread, { status: 'running', asks: [], answer: undefined, problem: undefined });
      break;
    case 'RUN_FINISHED':
      thread.status = event.outcome.type;
      thread.answer = event.result;
      thread.asks = event.outcome.interrupts?.map(({ id }: { id: string }) => id) ?? [];
      break;
    case 'RUN_ERROR':
      Object.assign(thread, { status: 'error', problem: event.message });
      break;
    case 'MESSAGES_SNAPSHOT':
      thread.messages = event.messages;
      break;
    case 'STATE_SNAPSHOT':
      Object.assign(thread, event.snapshot);
      break;
    case 'STATE_DELTA':
      // Each patch replaces the root's list, or one sub-agent's entry.
      if (subagentRunId) thread.subagents[subagentRunId] = delta[0].value;
      else thread.todos = delta[0].value;
      break;
    case 'TEXT_MESSAGE_CONTENT':
      message(event.messageId).content += delta;
      break;
    case 'TOOL_CALL_START': {
      const parent = message(event.parentMessageId);
      parent.toolCalls ??= [];
      parent.toolCalls.push({
        id: toolCallId,
        type: 'function',
        function: { name: event.toolCallName, arguments: '' },
      });
      break;
    }
    case 'TOOL_CALL_ARGS': {
      const call = thread.messages.flatMap(({ toolCalls = [] }) => toolCalls).findLast(({ id }) => id === toolCallId);
      if (call) call.function.arguments += delta;
      break;
    }
    case 'TOOL_CALL_RESULT':
      Object.assign(message(event.messageId), {
        role: 'tool',
        toolCallId,
        content: event.content,
        metadata: event.metadata,
      });
  }
}
