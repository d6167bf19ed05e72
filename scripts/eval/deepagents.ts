// deepagents with its todo middleware, and the job's tools in place of its own file tools.

import { ChatOpenAI } from '@langchain/openai';
import { createDeepAgent } from 'deepagents';
import type { Context, Tool } from 'deeploop';
import { createMiddleware, todoListMiddleware, tool } from 'langchain';
import type { Contender } from './contenders.ts';

// Nothing may leave for LangSmith, whatever the shell has switched on.
for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];

export const deepagents: Contender = async ({ prompt, instructions, tools, subagents, connection, signal }) => {
  const { model, apiKey, baseURL, fetch } = connection;
  const adapt = ({ name, description, parameters = { type: 'object', properties: {} }, run }: Tool) =>
    tool(
      // Left to throw, a tool would end the whole run, which would measure our adapter and not the agent.
      async (args) => Promise.resolve(run(args, { signal } as Context)).catch((error) => `Error: ${error.message}`),
      { name, description, schema: parameters as { type: 'object' } },
    );
  // A middleware with the name of a built-in one takes its place.
  const middleware = (own: Tool[]) => [
    createMiddleware({ name: 'FilesystemMiddleware', tools: own.map(adapt) }),
    todoListMiddleware(),
  ];
  const agent = createDeepAgent({
    model: new ChatOpenAI({
      model,
      apiKey,
      configuration: { baseURL, fetch },
      useResponsesApi: false,
      disableStreaming: true, // when it streams, it may download a tokenizer
      maxRetries: 3,
    }),
    systemPrompt: instructions,
    middleware: middleware(tools),
    subagents: subagents.map(({ name, description, instructions, tools }) => ({
      name,
      description,
      systemPrompt: instructions,
      middleware: middleware(tools),
    })),
  });
  const { messages } = await agent.invoke({ messages: [{ role: 'user', content: prompt }] }, { signal });
  return messages.at(-1)?.text;
};
