import type { Failed } from './events.ts';
import { isObject, toText } from './json.ts';

export type ErrorCode =
  | 'model' // the endpoint failed, and retrying did not or could not help
  | 'max_steps'
  | 'loop'
  | 'budget'
  | 'no_answer'
  | 'unverified' // the work kept failing the check of verify()
  | 'truncated'
  | 'refused'
  | 'aborted'
  | 'journal'
  | 'limit' // only for a sub-agent, past the tree's depth or total
  | 'config' // a malformed schema, input or answer
  | 'plugin'; // a hook threw

/** Thrown inside a run, by the core or a hook, to end an agent with this code. */
export class Failure extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  /** Gives a code to an error that has none. */
  static from(code: ErrorCode, cause: unknown, prefix = ''): Failure {
    return cause instanceof Failure ? cause : new Failure(code, prefix + messageOf(cause), { cause });
  }
}

/** An error as the ending that it causes. */
export function failed(error: unknown): Failed {
  const { code, message, cause } = Failure.from('plugin', error, 'A plugin threw: ');
  return { status: 'failed', code, message, cause };
}

/** The message of whatever was thrown, Error or not. Never a stack trace. */
export function messageOf(thrown: unknown): string {
  if (isObject(thrown) && typeof thrown.message === 'string')
    return thrown.message || String(thrown.code ?? thrown.name);
  try {
    return toText(thrown) || String(thrown);
  } catch {
    return 'an object that has no message';
  }
}
