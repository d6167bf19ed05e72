// A run on a terminal: what has happened scrolls up, and what is happening is redrawn below it.

import { type AgentEvent, type Args, textOf } from '../core/index.ts';
import { slice } from '../plugins/text.ts';
import type { Todo } from '../plugins/todos.ts';
import { fit, type Piece } from './line.ts';
import { renderBar, renderTodo } from './todos.ts';

/** `process.stderr` and `process.stdout` fit. */
export interface Terminal {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
  hasColors?(): boolean;
}

export interface TerminalView {
  onEvent(event: AgentEvent): void;
  /** Replaces the live part with the final checklist. Call it before printing anything else. */
  close(): void;
}

interface Worker {
  label: Piece;
  todos: readonly Todo[];
  /** The end of what the model is writing. */
  saying: string;
  /** The calls that are running. A `task` shows as its sub-agent, so it has no pieces. */
  calls: Map<string, Piece[]>;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** From the second column, or at the top of the screen tmux would copy every frame to its scrollback. */
const ERASE_BELOW = '\r \x1b[J\r';
const FRAME_MS = 80;
const PIPE_COLUMNS = 200;
const WARNING_COLUMNS = 2000;
const TODO_STYLES = { completed: 'dim', in_progress: 'bold', pending: 'plain' } as const;

/** Shows the plan and each agent's tool calls: live on a terminal, and as plain lines anywhere else. */
export function terminalView(output: Terminal): TerminalView {
  const live = !!output.isTTY && globalThis.process?.env?.TERM !== 'dumb';
  const colour = live && !!output.hasColors?.();
  const workers = new Map<string, Worker>();
  const instances = new Map<string, number>();
  const active = new Set<Worker>();
  let plan: readonly Todo[] = [];
  let finished = '';
  let timer: ReturnType<typeof setInterval> | undefined;

  const columns = () => (live ? output.columns || 80 : PIPE_COLUMNS);

  /** The cursor rests above the live part, so erasing it needs no count of lines that a resize may have wrapped. */
  function draw(): void {
    const lines = timer ? livePart().map((line) => fit(line, columns(), colour)) : [];
    // Wrapping is off meanwhile, in case the terminal finds some character wider than `fit` does.
    const below = lines.length ? `\x1b[?7l\n${lines.join('\n')}\x1b[?7h\r\x1b[${lines.length}A` : '';
    output.write((live ? ERASE_BELOW : '') + finished + below);
    finished = '';
  }

  /** Lines wait for the next frame, so that a burst of events costs one redraw. */
  function keep(line: Piece[], width = columns()): void {
    finished += `${fit(line, width, colour)}\n`;
    if (!timer) draw();
  }

  function livePart(): Piece[][] {
    const spinner: Piece = ['yellow', SPINNER.charAt((Date.now() / FRAME_MS) % SPINNER.length)];
    const busy = [...active].flatMap(({ label, calls, saying, todos }): Piece[][] => {
      const bar: Piece = ['green', todos.length && todos !== plan ? renderBar(todos, { width: 5 }) : ''];
      if (!calls.size) return [[label, spinner, bar, ['dim', saying || 'thinking']]];
      return [...calls.values()].filter((call) => call.length).map((call) => [label, spinner, bar, ...call]);
    });
    const rows = Math.max((output.rows || 24) - 2, 1);
    const shown = busy.slice(0, Math.floor(rows / 2));
    return [...shown, ...checklist(rows - shown.length - 2)].slice(-rows);
  }

  /** A list that is too long shows the part around the first open item. */
  function checklist(rows = Infinity): Piece[][] {
    if (!plan.length) return [];
    const open = plan.findIndex(({ status }) => status !== 'completed');
    const first = Math.max(0, Math.min(open - 1, plan.length - rows));
    const items = plan.slice(first, first + Math.max(rows, 0));
    const bar = renderBar(plan, { width: Math.max(1, Math.min(20, columns() - 16)) });
    return [[], ...items.map((todo): Piece[] => [[TODO_STYLES[todo.status], renderTodo(todo)]]), [['green', bar]]];
  }

  function workerOf({ agentId, path }: AgentEvent): Worker {
    let worker = workers.get(agentId);
    if (!worker) {
      const name = path.join('/');
      const instance = (instances.get(name) ?? 0) + 1;
      instances.set(name, instance);
      const text = `[${path.slice(1).join('/') || name}${instance > 1 ? ` ${instance}` : ''}]`;
      worker = { label: [path.length > 1 ? 'magenta' : 'cyan', text], todos: [], saying: '', calls: new Map() };
      workers.set(agentId, worker);
    }
    return worker;
  }

  function stop(): void {
    if (!timer) return;
    clearInterval(timer);
    timer = undefined;
    active.clear();
    draw();
  }

  function onEvent(event: AgentEvent): void {
    const worker = workerOf(event);
    const isRoot = event.path.length === 1;
    const log = (...pieces: Piece[]) => keep([worker.label, ...pieces]);
    switch (event.type) {
      case 'agent.started':
        active.add(worker);
        if (live && !timer) {
          timer = setInterval(draw, FRAME_MS);
          timer.unref?.();
        }
        break;
      case 'agent.finished':
        active.delete(worker);
        if (isRoot) stop();
        else if (event.status === 'done') log(['green', '←'], ['dim', event.answer]);
        break;
      case 'text':
      case 'reasoning': {
        // Starting the line afresh when it is full reads better than text that slides.
        const saying = worker.saying + event.text;
        worker.saying = saying.length > columns() * 0.6 ? slice(event.text, 0, columns()) : saying;
        break;
      }
      case 'reply':
        worker.saying = '';
        if (event.calls.length && textOf(event.message).trim()) log(['dim', textOf(event.message)]);
        break;
      case 'retry':
        worker.saying = '';
        log(['yellow', '↻ retrying:'], ['dim', event.reason]);
        break;
      case 'warning':
        keep([worker.label, ['yellow', '!'], ['plain', event.message]], WARNING_COLUMNS);
        break;
      case 'todos': {
        const before = new Set(worker.todos.map(renderTodo));
        worker.todos = event.todos;
        if (isRoot) plan = event.todos;
        if (live) break;
        for (const item of event.todos.map(renderTodo)) if (!before.has(item)) log(['plain', item]);
        log(['plain', renderBar(event.todos)]);
        break;
      }
      case 'tool.started':
        // A `task` starts again on each resume.
        if (event.name === 'write_todos' || worker.calls.has(event.callId)) break;
        worker.calls.set(event.callId, event.name === 'task' ? [] : describe(event));
        if (!live || event.name === 'task') log(['cyan', '→'], ...describe(event));
        break;
      case 'tool.finished': {
        const call = worker.calls.get(event.callId);
        worker.calls.delete(event.callId);
        if (event.isError) log(['red', '✗'], ['bold', event.name], ['red', event.content]);
        else if (live && call?.length) log(['green', '•'], ...call, ['dim', `⇒ ${event.content}`]);
      }
    }
  }

  function close(): void {
    stop();
    for (const line of live ? checklist() : []) keep(line);
    plan = [];
    workers.clear();
    instances.clear();
  }

  return { onEvent, close };
}

/** A call's name, and its arguments without theirs. */
function describe({ name, args }: { name: string; args: Args }): Piece[] {
  const values = Object.values(args).map((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
  return [['bold', name], ...values.map((value, index): Piece => [index ? 'dim' : 'plain', value ?? ''])];
}
