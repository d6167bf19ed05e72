import { historyOf } from './core/history.ts';
import type { Ask, Ending, ErrorCode, Journal, Message, Schema, Usage } from './core/index.ts';
import { copyJson, parseJson } from './core/json.ts';
import type { Run } from './core/run.ts';
import type { Plan, Todo } from './plugins/todos.ts';

/** The root agent's work so far. */
export interface Progress {
  todos: Todo[];
  /** Each accepted list, in order. */
  todoHistory: Todo[][];
  /** Always valid to send on: a call that is still open has a stand-in result. */
  messages: Message[];
  /** For the whole tree, in this user turn. */
  usage: Usage;
  journal: Journal;
}

export type Result<Output = unknown> = Progress &
  (
    | { status: 'done'; answer: string; output: Output; asks?: undefined }
    | { status: 'paused'; asks: Ask[]; answer?: undefined; output?: undefined }
  );

/** How a run ends if not with an answer or a pause. Resume it from `partial.journal`. */
export class RunError extends Error {
  override name = 'RunError';
  readonly code: ErrorCode;
  declare readonly partial: Progress;

  constructor(code: ErrorCode, message: string, partial: Progress, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    // Not enumerable, or an uncaught error would print the whole conversation below its message.
    Object.defineProperty(this, 'partial', { value: partial });
  }
}

export async function resultOf(run: Run, ending: Ending, output: Schema | undefined): Promise<Result> {
  const { root, tree, journal } = run;
  const plan = root?.own[root.agent.tools.byName.get('write_todos')?.owner ?? -1] as Partial<Plan> | undefined;
  const progress = {
    // Copies, since the journal holds the originals.
    todos: copyJson(plan?.todos ?? []),
    todoHistory: copyJson(plan?.history ?? []),
    messages: root ? copyJson(historyOf(root.state, root.agent.prompts)) : [],
    usage: tree.usage,
    journal,
  };
  if (ending.status === 'paused') return { status: 'paused', asks: copyJson([...ending.asks]), ...progress };
  if (ending.status === 'failed') {
    throw new RunError(
      ending.code,
      ending.message,
      progress,
      ending.cause === undefined ? {} : { cause: ending.cause },
    );
  }
  const verdict = await output?.check(parseJson(ending.answer));
  if (verdict?.problem !== undefined) {
    throw new RunError('config', `The stored answer does not match the output schema (${verdict.problem}).`, progress);
  }
  return {
    status: 'done',
    answer: ending.answer,
    output: verdict?.value,
    ...progress,
  };
}
