// A conversation as an AG-UI client holds it. Stored and live events take one path, so a snapshot and a stream agree.

import { type AgentEvent, isRequest, textOf } from '../core/index.ts';
import type { Todo } from '../plugins/todos.ts';

export interface AgUiState {
  todos: readonly Todo[];
  /** By `subagentRunId`. */
  subagents: Record<string, AgUiSubagent>;
}

export interface AgUiSubagent {
  name: string;
  parentToolCallId?: string;
  status: 'running' | 'done' | 'paused' | 'failed';
  todos: readonly Todo[];
}

export interface AgUiMessage {
  id: string;
  role: 'user' | 'assistant' | 'reasoning' | 'tool';
  content: string;
  subagentRunId?: string;
  toolCalls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
  toolCallId?: string;
  metadata?: { isError: true };
}

export type AgUiEvent = { type: string; [field: string]: unknown };

const STREAMS = { assistant: 'TEXT_MESSAGE', reasoning: 'REASONING_MESSAGE' };

type Streamed = AgUiMessage & { role: keyof typeof STREAMS };

export class Transcript {
  readonly messages: AgUiMessage[] = [];
  readonly state: AgUiState = { todos: [], subagents: {} };
  /** The sub-agent that made each call, or nothing for the root. */
  readonly callers = new Map<string, string | undefined>();
  /** Unset while the journal's past is folded. */
  send: ((event: AgUiEvent) => void) | undefined;
  readonly #open = new Map<string, Streamed>();
  readonly #turns = new Map<string, number>();
  readonly #running = new Set<string>();
  #userTurns = 0;

  snapshot(): void {
    this.send?.({ type: 'MESSAGES_SNAPSHOT', messages: this.messages });
  }

  fold(event: AgentEvent): void {
    const { agentId } = event;
    const subagentRunId = event.path.length > 1 ? agentId : undefined;
    const send = (type: string, fields: object) => this.send?.({ type, subagentRunId, ...fields });
    const turn = this.#turns.get(agentId) ?? 0;
    const replyId = `${agentId}:reply${turn}`;
    const thoughtId = `${agentId}:thought${turn}`;

    switch (event.type) {
      case 'input':
      case 'sent': {
        if (subagentRunId) break;
        const given = event.type === 'sent' ? [{ role: 'user' as const, content: event.text }] : event.messages;
        if (event.type === 'input' && event.replaces) this.messages.length = 0;
        for (const message of given) {
          const role = isRequest(message) ? 'user' : message.role === 'assistant' && textOf(message) && 'assistant';
          if (role) this.messages.push({ id: `${agentId}:input${this.#userTurns++}`, role, content: textOf(message) });
        }
        this.snapshot();
        break;
      }
      case 'reasoning':
        this.#write({ id: thoughtId, role: 'reasoning', subagentRunId, content: event.text });
        break;
      case 'text':
        this.#write({ id: replyId, role: 'assistant', subagentRunId, content: event.text });
        break;
      case 'retry':
        this.#withdraw(thoughtId, replyId);
        break;
      case 'reply': {
        const text = textOf(event.message);
        if (!text.startsWith(this.#open.get(replyId)?.content ?? '')) this.#withdraw(replyId);
        const rest = text.slice(this.#open.get(replyId)?.content.length);
        if (rest) this.#write({ id: replyId, role: 'assistant', subagentRunId, content: rest });
        this.#end(thoughtId);
        const message = this.#end(replyId) ?? this.#add({ id: replyId, role: 'assistant', subagentRunId, content: '' });
        for (const [index, call] of (event.message.tool_calls ?? []).entries()) {
          const toolCallId = event.calls[index]?.callId as string;
          message.toolCalls ??= [];
          message.toolCalls.push({ id: toolCallId, type: 'function', function: call.function });
          this.callers.set(toolCallId, subagentRunId);
          send('TOOL_CALL_START', { toolCallId, toolCallName: call.function.name, parentMessageId: replyId });
          send('TOOL_CALL_ARGS', { toolCallId, delta: call.function.arguments });
          send('TOOL_CALL_END', { toolCallId });
        }
        if (!message.content && !message.toolCalls && message === this.messages.at(-1)) this.messages.pop();
        this.#turns.set(agentId, turn + 1);
        break;
      }
      case 'tool.finished': {
        const result = { toolCallId: event.callId, content: event.content, subagentRunId };
        const metadata = event.isError ? { isError: true as const } : undefined;
        const { id } = this.#add({ id: `${event.callId}:result`, role: 'tool', metadata, ...result });
        send('TOOL_CALL_RESULT', { messageId: id, metadata, ...result });
        break;
      }
      case 'todos':
        this.#update(subagentRunId, { todos: event.todos });
        break;
      case 'agent.started': {
        if (!subagentRunId) break;
        const parentToolCallId = this.callers.has(event.parentCall ?? '') ? event.parentCall : undefined;
        const name = event.path.at(-1);
        if (this.send) this.#running.add(agentId);
        send('SUBAGENT_STARTED', {
          name,
          parentToolCallId,
          parentSubagentRunId: this.callers.get(parentToolCallId ?? ''),
        });
        this.#update(agentId, { name, parentToolCallId, status: 'running' });
        break;
      }
      case 'agent.finished':
        this.#end(thoughtId);
        this.#end(replyId);
        if (!subagentRunId) break;
        this.#running.delete(agentId);
        this.#update(agentId, { status: event.status });
        if (event.status === 'failed') send('SUBAGENT_ERROR', { message: event.message, code: event.code });
        else if (event.status === 'done') send('SUBAGENT_FINISHED', { result: event.answer });
        else
          send('SUBAGENT_FINISHED', { outcome: { type: 'suspended', interruptIds: event.asks.map(({ id }) => id) } });
    }
  }

  /** Clients refuse a run that finishes with anything open, and a run does not wait for what ignores its signal. */
  close(): void {
    for (const id of this.#open.keys()) this.#end(id);
    for (const subagentRunId of this.#running) {
      this.#update(subagentRunId, { status: 'failed' });
      this.send?.({ type: 'SUBAGENT_ERROR', subagentRunId, message: 'The run ended first.', code: 'aborted' });
    }
  }

  #add(message: AgUiMessage): AgUiMessage {
    this.messages.push(message);
    return message;
  }

  /** Adds `content` to a streamed message, starting it if need be. */
  #write({ content: delta, ...fields }: Streamed): void {
    const { id: messageId, role, subagentRunId } = fields;
    let message = this.#open.get(messageId);
    if (!message) {
      message = { ...fields, content: '' };
      this.#open.set(messageId, message);
      this.#add(message);
      if (role === 'reasoning') this.send?.({ type: 'REASONING_START', messageId, subagentRunId });
      this.send?.({ type: `${STREAMS[role]}_START`, messageId, role, subagentRunId });
    }
    message.content += delta;
    this.send?.({ type: `${STREAMS[role]}_CONTENT`, messageId, delta, subagentRunId });
  }

  #end(messageId: string): AgUiMessage | undefined {
    const message = this.#open.get(messageId);
    if (!message) return;
    const { role, subagentRunId } = message;
    this.#open.delete(messageId);
    this.send?.({ type: `${STREAMS[role]}_END`, messageId, subagentRunId });
    if (role === 'reasoning') this.send?.({ type: 'REASONING_END', messageId, subagentRunId });
    return message;
  }

  /** AG-UI has no event that takes text back, so a snapshot empties the messages. */
  #withdraw(...ids: string[]): void {
    const partial = ids.flatMap((id) => this.#open.get(id) ?? []);
    for (const message of partial) message.content = '';
    if (partial.length) this.snapshot();
  }

  #update(subagentRunId: string | undefined, change: Partial<AgUiSubagent>): void {
    const { state } = this;
    let patch: { path: string; value: unknown };
    if (subagentRunId) {
      const value = { todos: [], ...state.subagents[subagentRunId], ...change } as AgUiSubagent;
      state.subagents[subagentRunId] = value;
      patch = { path: `/subagents/${subagentRunId.replaceAll('~', '~0').replaceAll('/', '~1')}`, value };
    } else {
      Object.assign(state, change);
      patch = { path: '/todos', value: state.todos };
    }
    this.send?.({ type: 'STATE_DELTA', subagentRunId, delta: [{ op: 'add', ...patch }] });
  }
}
