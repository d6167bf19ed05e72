import { corePrompts } from '../core/plugin.ts';
import { compactionPrompts } from '../plugins/compaction/prompts.ts';
import { answerPrompts } from '../plugins/final-answer.ts';
import type { GuidancePrompts } from '../plugins/guidance/prompts.ts';
import { loopPrompts } from '../plugins/loop-guard.ts';
import { offloadPrompts } from '../plugins/offload.ts';
import { outputPrompts } from '../plugins/output.ts';
import { refusalPrompts } from '../plugins/refusals.ts';
import { taskPrompts } from '../plugins/task.ts';
import { todoPrompts } from '../plugins/todos.ts';
import { verifyPrompts } from '../plugins/verify.ts';

/** Everything that the runtime itself says to a model. */
export const english = () => ({
  ...corePrompts,
  ...todoPrompts,
  ...taskPrompts,
  ...answerPrompts,
  ...loopPrompts,
  ...outputPrompts,
  ...verifyPrompts,
  ...compactionPrompts,
  ...offloadPrompts,
  ...refusalPrompts,
  /** Replaces texts of guidance/prompts.ts, which is loaded only for a guided model. */
  guidance: {} as Partial<GuidancePrompts>,
});

export type Prompts = ReturnType<typeof english>;
