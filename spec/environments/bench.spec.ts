// The benchmark's figures mean something only if its checks can fail.

import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { mockServer } from 'deeploop/testing';
import t from 'tap';
import { argsOf, promptFor, resultOf } from '../../scripts/bench/job.ts';
import { replyToJob } from '../../scripts/bench/script.ts';
import { root } from '../../scripts/embedding/package.ts';
import { execute } from './support.ts';

t.test('the scripted model goes on only after the right result', async (t) => {
  const job = { steps: 1, result: 100 };
  const after = (text) =>
    replyToJob(
      { stream: true },
      { prompt: promptFor(job, 0), step: 1, turns: [{ role: 'assistant' }, { role: 'tool', text }] },
    );
  const right = resultOf(job, argsOf(job, 0));
  t.match(after(right), { text: /^All done/ });
  t.throws(() => after(right.slice(0, 50)), /No result for step 0/);
});

t.test('a measured process reaches its own server, and not another', async (t) => {
  const [own, other] = [await mockServer({ replies: [] }), await mockServer({ replies: [] })];
  t.teardown(() => Promise.all([own.close(), other.close()]));
  const code = `import { get } from 'node:http';
    import { connect } from 'node:tls';
    import { fence } from '${pathToFileURL(join(root, 'scripts/bench/fence.ts'))}';
    const { refused } = fence('${own.url}');
    const { status } = await fetch('${own.url}/models');
    const { hostname: host, port } = new URL('${other.url}');
    for (const attempt of [() => fetch('${other.url}'), () => get('${other.url}'), () => connect({ host, port })]) {
      try { await attempt(); } catch {}
    }
    console.log(JSON.stringify({ status, refused }));`;
  const { stdout } = await execute(process.execPath, ['--import=tsx', '--input-type=module', '-e', code], root);
  t.same(JSON.parse(stdout), { status: 200, refused: Array(3).fill(new URL(other.url).host) });
  other.verify();
});
