export { printable } from './printable.ts';
export { type BarOptions, renderBar, renderTodo, renderTodos, todoProgress } from './todos.ts';
