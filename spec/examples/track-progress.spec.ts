import { readFileSync } from 'node:fs';
import t from 'tap';
import { runScript } from './run.ts';

t.test('draws and saves each snapshot, and follows up a plan that is ticked with no answer', async (t) => {
  const { status, stdout, folder } = await runScript(t, 'examples/track-progress/main.ts');
  t.equal(status, 0);
  t.match(stdout, /^Scripted model.* 33% .* 66% .* 100% .*follows up.*Freshness: /s);
  const lines = readFileSync(`${folder}/snapshots.jsonl`, 'utf8').trim().split('\n');
  const snapshots = lines.map((line) => JSON.parse(line));
  t.same(
    snapshots.map(({ percent }) => percent),
    [0, 33, 66, 100],
  );
  t.same(
    snapshots[1].todos.map(({ status }) => status),
    ['completed', 'in_progress', 'pending'],
  );
});
