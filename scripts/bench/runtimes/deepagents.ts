import { ChatOpenAI } from '@langchain/openai';
import { createDeepAgent } from 'deepagents';
import { todoListMiddleware, tool } from 'langchain';
import { INSTRUCTIONS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';
import { parameters } from './zod.ts';

const deepagents: Runtime = ({ url, maxSteps, work }) => {
  const model = new ChatOpenAI({ model: 'scripted', apiKey: 'none', configuration: { baseURL: url } });
  const agent = createDeepAgent({
    model,
    systemPrompt: INSTRUCTIONS,
    tools: [tool(work, { ...TOOL, schema: parameters })],
    middleware: [todoListMiddleware()],
  });
  return async (prompt, onText) => {
    const stream = await agent.stream(
      { messages: [{ role: 'user', content: prompt }] },
      { streamMode: ['messages', 'values'], recursionLimit: maxSteps * 10 },
    );
    let answer: string | undefined;
    for await (const [mode, chunk] of stream) {
      if (mode === 'values') answer = chunk.messages.at(-1)?.text;
      else if (chunk[0].type === 'ai') onText(chunk[0].text);
    }
    return answer;
  };
};

export default deepagents;
