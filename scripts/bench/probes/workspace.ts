// The wall time of each file tool, as a listener of the run sees it.

import { createAgent, openai } from 'deeploop';
import { workspace } from 'deeploop/node';
import type { Figures, Probe } from '../worker.ts';

const probe: Probe<{ root: string }> = async ({ root }, url) => {
  const agent = createAgent({ model: openai({ model: 'scripted', baseURL: url }), plugins: [workspace({ root })] });
  const figures: Figures = {};
  let [name, start] = ['', 0];
  await agent.run('Use each tool.', {
    onEvent(event) {
      if (event.type === 'tool.started') [name, start] = [event.name, performance.now()];
      if (event.type === 'tool.finished') figures[name] = performance.now() - start;
    },
  });
  return figures;
};

export default probe;
