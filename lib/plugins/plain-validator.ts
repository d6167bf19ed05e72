import { type Issue, isObject, type Validator } from '../core/index.ts';

interface Plain {
  type?: string;
  properties?: Record<string, Plain>;
  required?: string[];
  items?: Plain;
  enum?: unknown[];
  minimum?: number;
  minLength?: number;
  pattern?: string;
}

/** Knows the few keywords that the built-in tools use, so that they need neither ajv nor code generation. */
export const plainValidator: Validator = (schema) => (value) => issuesIn(value, schema, []);

export function issuesIn(value: unknown, schema: Plain, path: string[]): Issue[] {
  const { type, properties = {}, required = [], items, minimum = -Infinity, minLength = 0, pattern } = schema;
  const issue = (message: string, params?: Issue['params']) => [{ path, message: `must ${message}`, params }];
  if (type !== (Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : value !== null && typeof value))
    return issue(`be ${type}`);
  if (schema.enum?.includes(value) === false) return issue('be one of', { allowedValues: schema.enum });
  if ((value as number) < minimum) return issue(`be >= ${minimum}`);
  if ((value as string).length < minLength) return issue('not be empty');
  if (pattern && !new RegExp(pattern).test(value as string)) return issue(`match pattern "${pattern}"`);
  if (items) return (value as unknown[]).flatMap((item, index) => issuesIn(item, items, [...path, `${index}`]));
  if (!isObject(value)) return [];
  return Object.entries(properties).flatMap(([key, field]) => {
    if (value[key] !== undefined) return issuesIn(value[key], field, [...path, key]);
    return required.includes(key) ? issue(`have required property '${key}'`, { missingProperty: key }) : [];
  });
}
