import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { stepCountIs, ToolLoopAgent, tool } from 'ai';
import { INSTRUCTIONS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';
import { parameters } from './zod.ts';

const aiSdk: Runtime = ({ url, maxSteps, work }) => {
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: 'local', baseURL: url, includeUsage: true })('scripted'),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: tool({ description: TOOL.description, inputSchema: parameters, execute: work }) },
    stopWhen: stepCountIs(maxSteps),
  });
  return async (prompt, onText) => {
    const result = await agent.stream({ prompt });
    for await (const text of result.textStream) onText(text);
    return result.text;
  };
};

export default aiSdk;
