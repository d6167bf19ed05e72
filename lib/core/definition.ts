import type { Model } from './model.ts';
import type { Plugin } from './plugin.ts';
import type { Registry, Tool } from './tool.ts';

/** An agent as the loop sees it, with no defaults left to apply. `createAgent` makes one from options. */
export interface Definition {
  readonly name: string;
  readonly model: Model;
  readonly system: string;
  readonly tools: Registry;
  /** Outermost first. */
  readonly plugins: readonly Plugin[];
  readonly maxSteps: number;
  readonly toolTimeout: number;
  readonly prompts: CorePrompts;
  /** Defines a sub-agent, with what it inherits from this agent. */
  child(options: ChildOptions): Definition;
}

/** The options that every agent has. Those of `createAgent` extend them. */
export interface ChildOptions {
  name: string;
  instructions?: string;
  model?: Model;
  tools?: readonly Tool[];
  plugins?: readonly Plugin[];
  /** Model calls for each agent, in one run or resume. */
  maxSteps?: number;
}

/** What the core itself says to a model, all of it in tool results. */
export interface CorePrompts {
  unknownTool(name: string, known: string[]): string;
  brokenCall(text: string): string;
  cutOffCall: string;
  invalidArguments(problem: string): string;
  emptyResult: string;
  unshowable(reason: string): string;
  timedOut(seconds: number): string;
  interrupted: string;
  notRun: string;
  rejected(message: string): string;
  edited(args: string): string;
}
