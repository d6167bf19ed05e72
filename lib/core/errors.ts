import { isObject, toText } from './json.ts';

export type ErrorCode =
  | 'model' // the endpoint failed, and retrying did not or could not help
  | 'max_steps'
  | 'loop'
  | 'budget'
  | 'no_answer'
  | 'truncated'
  | 'refused'
  | 'aborted'
  | 'journal'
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

/** What each option may be: a `typeof`, `'array'`, or `'count'` (above zero). Alternatives are joined by `|`. */
export type OptionTypes<Options> = Record<keyof Options, string>;

/** Throws for a misspelt or mistyped option, which would otherwise be ignored in silence. */
export function checkOptions<Options>(owner: string, options: Options, types: OptionTypes<Options>): void {
  if (!isObject(options)) throw new TypeError(`${owner} takes an object of options.`);
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(types, key)) {
      throw new TypeError(`${owner} has no option "${key}". It has: ${Object.keys(types).join(', ')}.`);
    }
    const allowed = types[key as keyof Options];
    const type = Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value;
    if (allowed.includes(type) || (type === 'number' && (value as number) > 0 && allowed.includes('count'))) continue;
    const wanted = allowed.replace('count', 'number above 0').replaceAll('|', ' or ');
    throw new TypeError(`${owner}: expected ${wanted} for "${key}", got ${type === 'number' ? value : type}.`);
  }
}
