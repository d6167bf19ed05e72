// Draws the thread. Text only ever becomes text nodes, so nothing that a model or a tool says is read as HTML.

import type { Todo } from 'deeploop';
import { type AgUiMessage, todoProgress } from 'deeploop/progress';
import { apply, emptyThread } from './thread.ts';

type Call = NonNullable<AgUiMessage['toolCalls']>[number];

const STATUS = {
  idle: 'Ready',
  running: 'Working',
  interrupt: 'Needs your approval',
  success: 'Done',
  cancelled: 'Stopped',
  error: 'Failed',
};

const $ = (id: string) => document.getElementById(id) as HTMLInputElement;
let thread = emptyThread();
let connected = false;
/** A resume must answer every interrupt, so decisions wait here for the last one. */
const decisions = new Map<string, boolean>();

function element(tag: string, className: string, ...children: (Node | string | undefined | false)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child !== undefined && child !== false));
  return made;
}

async function post(path: string, fields = {}): Promise<void> {
  const body = JSON.stringify({ threadId: 'page', runId: crypto.randomUUID(), messages: [], ...fields });
  const response = await fetch(path, { method: 'POST', body }).catch(() => undefined);
  if (!response?.ok) thread.problem = (await response?.text()) ?? 'The server cannot be reached.';
  redraw();
}

function decide(id: string, approved: boolean): void {
  decisions.set(id, approved);
  redraw();
  if (!thread.asks.every((ask) => decisions.has(ask))) return;
  const resume = [...decisions].map(([interruptId, approved]) => ({
    interruptId,
    status: 'resolved',
    payload: { approved },
  }));
  void post('/resume', { resume });
}

const todoItems = (todos: readonly Todo[]) => todos.map(({ content, status }) => element('li', status, content));

function approvalOf(id: string): HTMLElement {
  const button = (label: string, approved: boolean) =>
    Object.assign(element('button', approved ? 'primary' : '', label), {
      onclick: () => decide(id, approved),
      ariaPressed: `${decisions.get(id) === approved}`,
    });
  return element('div', 'approval', button('Reject', false), button('Approve', true));
}

function callOf({ id, function: { name, arguments: json } }: Call, result?: AgUiMessage): HTMLElement | undefined {
  const args = JSON.parse(json || '{}');
  const [childId, child] = Object.entries(thread.subagents).find(([, agent]) => agent.parentToolCallId === id) ?? [];
  const failure = result?.metadata?.isError && element('p', 'result', result.content);
  if (child) {
    const heading = element('h3', '', element('b', '', child.name), element('span', '', args.description));
    const plan = child.todos.length > 0 && element('ol', 'todos', ...todoItems(child.todos));
    return element(
      'article',
      `agent ${child.status}`,
      heading,
      plan,
      element('div', 'steps', ...stepsOf(childId), failure),
    );
  }
  if (name === 'write_todos' && !failure) return;
  const asking = thread.asks.includes(id);
  const status = failure ? 'failed' : result ? 'done' : asking ? 'paused' : 'running';
  const given = Object.entries(args).map(([key, value]) => ` ${key}: ${JSON.stringify(value)}`);
  const call = element('code', '', element('b', '', name), given.join(','));
  return element(
    'div',
    `call ${status}`,
    call,
    result && element('p', 'result', result.content),
    asking && approvalOf(id),
  );
}

/** What one agent has said and done, with its sub-agents inside the calls that started them. */
function stepsOf(subagentRunId?: string): HTMLElement[] {
  const own = thread.messages.filter((message) => message.subagentRunId === subagentRunId);
  const results = new Map(own.map((message) => [message.toolCallId, message]));
  return own
    .filter(({ role }) => role === 'assistant')
    .flatMap((message) => {
      const { content, toolCalls = [] } = message;
      const isAnswer = !subagentRunId && message === own.at(-1) && !toolCalls.length;
      const text = isAnswer ? element('p', 'answer', thread.answer ?? content) : element('p', 'said', content);
      return [...(content ? [text] : []), ...toolCalls.flatMap((call) => callOf(call, results.get(call.id)) ?? [])];
    });
}

function draw(): void {
  const { status, todos, problem = '' } = thread;
  const { percent, total } = todoProgress(todos);
  document.body.dataset.status = connected ? status : 'offline';
  $('status').textContent = connected ? STATUS[status] : 'Connecting';
  $('problem').textContent = problem;
  $('run').disabled = !connected;
  $('run').hidden = $('task').disabled = status === 'running';
  $('stop').hidden = status !== 'running';
  $('resume').hidden = status !== 'cancelled' && status !== 'error';
  $('percent').textContent = total ? `${percent}%` : '';
  $('bar').setAttribute('value', `${percent}`);
  $('plan').replaceChildren(...todoItems(todos));
  $('activity').replaceChildren(...stepsOf());
}

let frame = 0;
function redraw(): void {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

const { label, task } = await (await fetch('/about')).json();
$('model').textContent = label;
$('task').value = task;
$('task').readOnly = label.startsWith('Scripted'); // a script knows one task
$('stop').onclick = () => post('/stop');
$('resume').onclick = () => post('/resume');
$('form').onsubmit = (event) => {
  event.preventDefault();
  void post('/start', { messages: [{ id: crypto.randomUUID(), role: 'user', content: $('task').value }] });
};

const events = new EventSource('/events');
events.onopen = events.onerror = ({ type }) => {
  connected = type === 'open';
  // Each connection starts with the latest run from its beginning.
  if (connected) thread = emptyThread();
  redraw();
};
events.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  apply(thread, event);
  if (event.type === 'RUN_STARTED') decisions.clear();
  if (event.type === 'MESSAGES_SNAPSHOT') $('task').value = thread.messages[0]?.content ?? task;
  redraw();
};
