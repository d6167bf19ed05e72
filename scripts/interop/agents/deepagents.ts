import '../loopback.ts';
import { ChatOpenAI } from '@langchain/openai';
import { createDeepAgent } from 'deepagents';
import { todoListMiddleware } from 'langchain';

const agent = createDeepAgent({
  model: new ChatOpenAI({ model: 'scripted', configuration: { baseURL: process.env.OPENAI_BASE_URL } }),
  systemPrompt: 'You lead.',
  middleware: [todoListMiddleware()],
  subagents: [{ name: 'researcher', description: 'Looks things up.', systemPrompt: 'You research.' }],
});

const outcome = await agent.invoke({ messages: [{ role: 'user', content: process.argv[2] ?? '' }] }).then(
  ({ messages, todos }) => ({ answer: messages.at(-1)?.text, todos }),
  (error) => ({ error: error.message }),
);
console.log(JSON.stringify(outcome));
