import { createAgent, openai } from 'deeploop';

const agent = createAgent({
  model: openai({ model: 'scripted', baseURL: process.env.OPENAI_BASE_URL }),
  instructions: 'You lead.',
  subagents: [{ name: 'researcher', description: 'Looks things up.', instructions: 'You research.' }],
});

const outcome = await agent.run(process.argv[2] ?? '').then(
  ({ answer, todos }) => ({ answer, todos }),
  (error) => ({ error: error.message }),
);
console.log(JSON.stringify(outcome));
