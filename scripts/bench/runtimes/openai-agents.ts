import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { INSTRUCTIONS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';
import { parameters } from './zod.ts';

const openaiAgents: Runtime = ({ url, maxSteps, work }) => {
  setTracingDisabled(true);
  const modelProvider = new OpenAIProvider({ baseURL: url, apiKey: 'none', useResponses: false });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const tools = [tool({ ...TOOL, parameters, execute: work })];
  const agent = new Agent({ name: 'main', model: 'scripted', instructions: INSTRUCTIONS, tools });
  return async (prompt, onText) => {
    const result = await runner.run(agent, prompt, { stream: true, maxTurns: maxSteps });
    for await (const text of result.toTextStream()) onText(text);
    await result.completed;
    return result.finalOutput;
  };
};

export default openaiAgents;
