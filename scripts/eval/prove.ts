// Plays each job's good and bad script through each contender, with the real tools. It must pass one and fail the other.

import assert from 'node:assert/strict';
import { withMock } from 'deeploop/testing';
import { contenders } from './contenders.ts';
import { jobs } from './jobs/index.ts';
import { guided, scripted } from './scripted.ts';
import { runTrial } from './trial.ts';

const limits = { maxCalls: 30, minutes: 5, sandbox: true };
globalThis.fetch = (url) => assert.fail(`A contender went around the meter, to ${url}.`);

for (const [name, load] of Object.entries(contenders)) {
  const contender = await load();
  for (const job of jobs) {
    const play = (script: 'good' | 'bad') =>
      withMock({ replies: (name === 'guided' ? guided : scripted)(job, job[script]) }, async ({ url, requests }) => {
        const trial = await runTrial(job, contender, { baseURL: url, model: 'scripted' }, limits);
        const where = `${name}, ${job.id}, ${script}: ${trial.error ?? trial.failure ?? 'passed'}`;
        // A guided model cannot answer straight after an error, which some bad scripts end with.
        const gaveUp = name === 'guided' && script === 'bad' && /gave up/.test(trial.error ?? '');
        assert.ok(gaveUp || (trial.answer && !trial.error), where);
        assert.equal(trial.failure === undefined, script === 'good', where);
        assert.ok(trial.tokens && trial.calls === requests.length, where);
        assert.equal(
          trial.planned,
          ['guided', 'deeploop', 'deepagents'].includes(name) ? !!job.shouldPlan : undefined,
          where,
        );
      });
    await Promise.all([play('good'), play('bad')]);
  }
  console.log(`${name}: ${jobs.length} good scripts passed and ${jobs.length} bad ones failed, on a scripted model.`);
}
