// For Node, Bun and Deno. The model comes from OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY.

import { openai } from 'deeploop';
import { supportAgent } from './agent.js';

const { answer } = await supportAgent(openai()).run('Order A-17 arrived broken.');
console.log(answer);
