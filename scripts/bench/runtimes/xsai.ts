import { streamText } from '@xsai/stream-text';
import { rawTool } from '@xsai/tool';
import { type Args, INSTRUCTIONS, PARAMETERS, TOOL } from '../job.ts';
import type { Runtime } from './runtime.ts';

const xsai: Runtime = ({ url, maxSteps, work }) => {
  const tools = [rawTool<Args>({ ...TOOL, parameters: PARAMETERS as object, execute: work })];
  return async (prompt, onText) => {
    const { textStream, steps } = streamText({
      baseURL: `${url}/`,
      model: 'scripted',
      messages: [
        { role: 'system', content: INSTRUCTIONS },
        { role: 'user', content: prompt },
      ],
      streamOptions: { includeUsage: true },
      tools,
      maxSteps,
    });
    for await (const text of textStream) onText(text);
    return (await steps).at(-1)?.text;
  };
};

export default xsai;
