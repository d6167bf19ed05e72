import { type AgentEvent, checkOptions, type Input, type ResumeOptions, type RunOptions } from './core/index.ts';
import { isObject } from './core/json.ts';
import { Queue } from './core/queue.ts';
import { aborted, Run } from './core/run.ts';
import { type Start, withAnswers, withInput } from './core/start.ts';
import type { AgentOptions } from './options.ts';
import { checkRequiredTools, compileSchemas, define, everyAgent } from './preset.ts';
import { type Result, resultOf } from './result.ts';

export interface Agent<Output = unknown> {
  /** Resolves with an answer or a pause. Anything else rejects with a `RunError`. */
  run(input: Input, options?: RunOptions): Promise<Result<Output>>;
  /** Continues from a journal, after a pause, a failure or a crash. */
  resume(options: ResumeOptions): Promise<Result<Output>>;
  /** `run` or `resume`, as events. */
  stream(input: Input, options?: RunOptions): RunStream<Output>;
  stream(resume: ResumeOptions): RunStream<Output>;
  /** The JSON Schemas in the tree that need a validator, for `deeploop compile`. */
  readonly schemas: readonly object[];
}

/** Each loop gets every event, and a failed run throws from it after the last. Leaving all loops aborts the run. */
export interface RunStream<Output = unknown> extends AsyncIterable<AgentEvent> {
  readonly result: Promise<Result<Output>>;
  /** Adds a user message before the root agent's next step. Throws if the run has ended. */
  send(text: string): void;
}

/** Milliseconds. A caller may await something else before it starts to read a stream. */
const LOST_AFTER = 1000;

const RUN_OPTIONS = { signal: 'object', onEvent: 'function', journal: 'object', stopAt: 'number|object' };

/** An agent holds no conversation, so one can serve any number of runs at once. Bad options throw here. */
export function createAgent<Output = unknown>(options: AgentOptions<Output>): Agent<Output> {
  const root = define(options);
  const agents = everyAgent(root);
  agents.forEach(checkRequiredTools);
  let compiled: Promise<void> | undefined;

  async function execute(run: Run, start: Start): Promise<Result<Output>> {
    compiled ??= compileSchemas(agents);
    return resultOf(run, await run.execute(root, start, compiled), root.output) as Promise<Result<Output>>;
  }

  return {
    run: async (input, options = {}) => execute(new Run(options), starting(input, options)),
    resume: async (options) => execute(new Run(options), resuming(options)),

    stream(first: Input | ResumeOptions, second: RunOptions = {}) {
      const resume = isObject(first) ? (first as unknown as ResumeOptions) : undefined;
      const start = resume ? resuming(resume) : starting(first as Input, second);
      const options = resume ?? second;
      const onEvent = (event: AgentEvent) => {
        events.push(event);
        return options.onEvent?.(event);
      };
      const run = new Run({ ...options, onEvent });
      const leave = (): Promise<void> => {
        run.scope.cancel(aborted('the loop over its events was left'));
        return ended;
      };
      const events = new Queue<AgentEvent>(() => result, leave);
      const result = execute(run, start);
      let watched = false;
      const ended = result.then(
        () => events.close(),
        (error) => {
          events.close();
          // A failure that nobody looks for becomes an unhandled rejection, as that of a `run` would.
          const isLost = () => !watched && !events.hasBeenRead && error.code !== 'aborted';
          if (isLost()) setTimeout(() => isLost() && Promise.reject(error), LOST_AFTER);
        },
      );
      return {
        get result() {
          watched = true;
          return result;
        },
        send: (text) => run.send(text),
        [Symbol.asyncIterator]: () => events.read(),
      };
    },

    get schemas() {
      const tools = agents.flatMap((agent) => [...agent.tools.byName.values()]);
      const schemas = [
        ...tools.filter(({ tool }) => tool.parameters && !tool.validator).map(({ schema }) => schema),
        ...agents.map((agent) => agent.output),
      ];
      return schemas.flatMap((schema) => (schema && !schema.validatesItself ? [schema.json] : []));
    },
  };
}

function checkRunOptions(owner: string, options: RunOptions, types: typeof RUN_OPTIONS & { answers?: string }): void {
  checkOptions(owner, options, types, 'run(textOrMessages, { journal: fileJournal(path) }), or resume({ journal }).');
  // A number this small is a duration, and would pause the run at once.
  const time = Number(options.stopAt ?? 0);
  if (!(time < 1000 || time > 1e11)) throw new TypeError('stopAt is a time: a Date, or Date.now() + milliseconds.');
}

function starting(input: Input, options: RunOptions): Start {
  checkRunOptions('run', options, RUN_OPTIONS);
  return withInput(input);
}

function resuming(options: ResumeOptions): Start {
  checkRunOptions('resume', options, { ...RUN_OPTIONS, answers: 'object' });
  if (!options.journal) throw new TypeError('resume needs the journal of the run to continue.');
  return withAnswers(options.answers ?? {});
}
