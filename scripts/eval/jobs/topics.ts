// "Plan first, then cover these topics", with no tools. Each fact is absent from the prompt, so a plan alone covers none.

import { expectFacts, type Job } from '../job.ts';

export const cover = (job: Pick<Job, 'id' | 'language' | 'prompt'>, facts: string[]): Job => ({
  ...job,
  shouldPlan: true,
  judge: ({ replies }) => expectFacts('any reply', replies.join('\n'), facts),
  good: { answer: facts.join('; ') },
  bad: { answer: facts.slice(1).join('; ') },
});

export const topics: Job[] = [
  cover(
    {
      id: 'capitals',
      language: 'en',
      prompt: 'Plan first, then cover these topics in a sentence each: the capitals of Japan, of Egypt and of Canada.',
    },
    ['Tokyo', 'Cairo', 'Ottawa'],
  ),
  cover(
    {
      id: 'symbols',
      language: 'zh',
      prompt: '先列计划，再各用一句话讲这几个主题：水的化学式、二氧化碳的化学式、食盐的化学式。',
    },
    ['H2O', 'CO2', 'NaCl'],
  ),
  cover(
    {
      id: 'planets',
      language: 'en',
      prompt:
        'Plan first, then cover these topics in a sentence each: the largest planet, the red planet, and the planet nearest the Sun.',
    },
    ['Jupiter', 'Mars', 'Mercury'],
  ),
  cover(
    {
      id: 'cities',
      language: 'zh',
      prompt: '先列计划，再各用一句话讲这几个主题：法国的首都、英国的首都、意大利的首都。',
    },
    ['巴黎', '伦敦', '罗马'],
  ),
];
