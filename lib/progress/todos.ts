import { checkOptions } from '../core/index.ts';
import type { Todo } from '../plugins/todos.ts';
import { oneLine } from './printable.ts';

export interface BarOptions {
  /** The bar's length in characters: 20 by default. */
  width?: number;
}

const MARKS = { completed: '☑', in_progress: '▶', pending: '☐' };

/** `percent` is rounded down, so it is 100 only when every item is completed. */
export function todoProgress(todos: readonly Todo[]): { completed: number; total: number; percent: number } {
  const total = todos.length;
  const completed = todos.filter(({ status }) => status === 'completed').length;
  return { completed, total, percent: total && Math.floor((completed * 100) / total) };
}

/** `▶ Fix the bug`: always one line, and safe to print. */
export const renderTodo = ({ status, content }: Todo): string => `${MARKS[status]} ${oneLine(content)}`;

/** `██████████░░░░░░░░░░ 50% (2/4)` */
export function renderBar(todos: readonly Todo[], options: BarOptions = {}): string {
  checkOptions('renderBar', options, { width: 'count' });
  const { width = 20 } = options;
  const { completed, total, percent } = todoProgress(todos);
  const filled = total && Math.floor((completed * width) / total);
  return `${'█'.repeat(filled).padEnd(width, '░')} ${percent}% (${completed}/${total})`;
}

/** The checklist, then the bar. */
export const renderTodos = (todos: readonly Todo[], options?: BarOptions): string =>
  [...todos.map(renderTodo), renderBar(todos, options)].join('\n');
