// The parameters of the Node tools.

const string = { type: 'string' };
const filled = { type: 'string', minLength: 1 };
const offset = { type: 'integer', minimum: 0 };

export const listFiles = { type: 'object', properties: { path: string, offset } };

export const readFile = {
  type: 'object',
  properties: { file_path: string, offset, limit: { type: 'integer', minimum: 1 }, column: offset, encoding: string },
  required: ['file_path'],
};

export const writeFile = {
  type: 'object',
  properties: { file_path: string, content: string },
  required: ['file_path', 'content'],
};

export const editFile = {
  type: 'object',
  properties: { file_path: string, old_string: filled, new_string: string, replace_all: { type: 'boolean' } },
  required: ['file_path', 'old_string', 'new_string'],
};

export const glob = { type: 'object', properties: { pattern: filled, path: string, offset }, required: ['pattern'] };

export const grep = {
  type: 'object',
  properties: { pattern: filled, path: string, glob: string, offset, encoding: string },
  required: ['pattern'],
};

export const execute = { type: 'object', properties: { command: filled }, required: ['command'] };

export const readSkill = { type: 'object', properties: { name: string, file_path: string }, required: ['name'] };
