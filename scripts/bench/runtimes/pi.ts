import { Agent, type AgentTool } from '@earendil-works/pi-agent-core';
import { createModels, createProvider, type Model } from '@earendil-works/pi-ai';
import { openAICompletionsApi } from '@earendil-works/pi-ai/api/openai-completions.lazy';
import { type Args, INSTRUCTIONS, PARAMETERS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';

const pi: Runtime = ({ url, work }) => {
  const model: Model<'openai-completions'> = {
    id: 'scripted',
    name: 'scripted',
    api: 'openai-completions',
    provider: 'local',
    baseUrl: url,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 1_000_000,
    maxTokens: 100_000,
  };
  const models = createModels();
  models.setProvider(
    createProvider({
      id: 'local',
      auth: { apiKey: { name: 'local', resolve: async () => ({ auth: { apiKey: 'none' } }) } },
      models: [model],
      api: openAICompletionsApi(),
    }),
  );
  const tool: AgentTool = {
    ...TOOL,
    label: TOOL.name,
    parameters: PARAMETERS,
    execute: async (_id, args) => ({ content: [{ type: 'text', text: work(args as Args) }], details: {} }),
  };

  // An agent in pi holds its conversation, so each run needs its own.
  return async (prompt, onText) => {
    const agent = new Agent({
      initialState: { systemPrompt: INSTRUCTIONS, model, tools: [tool] },
      streamFn: models.streamSimple.bind(models),
    });
    agent.subscribe((event) => {
      if (event.type === 'message_update' && event.assistantMessageEvent.type === 'text_delta') {
        onText(event.assistantMessageEvent.delta);
      }
    });
    await agent.prompt(prompt);
    const last = agent.state.messages.at(-1);
    if (last?.role !== 'assistant') return undefined;
    return last.errorMessage ?? last.content.map((part) => (part.type === 'text' ? part.text : '')).join('');
  };
};

export default pi;
