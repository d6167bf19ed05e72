// The built-in tools' parameters. The build compiles each export into validators.generated.ts, so that these tools
// need neither ajv nor code generation at run time.

export const writeTodos = {
  type: 'object',
  properties: {
    todos: {
      type: 'array',
      items: {
        type: 'object',
        properties: {
          content: { type: 'string' },
          status: { type: 'string', enum: ['pending', 'in_progress', 'completed'] },
        },
        required: ['content', 'status'],
      },
    },
  },
  required: ['todos'],
};

/** The router adds the enum of names that the model sees, and checks the name itself. */
export const task = {
  type: 'object',
  properties: { subagent_type: { type: 'string' }, description: { type: 'string', pattern: '\\S' } },
  required: ['subagent_type', 'description'],
};

export const expandResult = {
  type: 'object',
  properties: { id: { type: 'string' }, offset: { type: 'integer' }, search: { type: 'string' } },
  required: ['id'],
};
