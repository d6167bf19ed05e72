import type { Replies } from 'deeploop/testing';
import { planAt } from '../run.ts';

const steps = ['Explain freshness', 'Explain validation', 'Explain cache keys'];

export const script: Replies = [
  ...[0, 1, 2, 3].map((done) => planAt(steps, done)),
  // What small models often do: tick every item, and say nothing.
  { text: '' },
  {
    text: [
      'Freshness: a cache reuses a response, without asking, until its max-age runs out.',
      'Validation: after that it sends the ETag, and a 304 reply means that its copy still holds.',
      'Cache keys: responses are stored by method and URL, and by the headers that Vary names.',
    ].join('\n'),
  },
];
