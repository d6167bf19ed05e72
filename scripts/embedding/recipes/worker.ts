import { type Agent, openai, RunError } from 'deeploop';
import { supportAgent } from './agent.js';

type Env = { OPENAI_BASE_URL: string; OPENAI_MODEL: string; OPENAI_API_KEY?: string };

let agent: Agent | undefined;

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    agent ??= supportAgent(
      openai({ baseURL: env.OPENAI_BASE_URL, model: env.OPENAI_MODEL, apiKey: env.OPENAI_API_KEY }),
    );
    try {
      const { answer, todos } = await agent.run(await request.text(), { signal: request.signal });
      return Response.json({ answer, todos });
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      console.error(error.message);
      return Response.json({ error: error.code }, { status: 500 });
    }
  },
};
