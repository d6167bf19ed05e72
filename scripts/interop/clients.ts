// Runs OpenAI's own clients under `deeploop mock`, which also fails if they leave a reply unread.
import { mock } from '../../lib/cli/mock.ts';
import { here, node, python, quietEnv } from './programs.ts';

Object.assign(process.env, quietEnv);
for (const command of [node('clients/official.ts'), python('clients/official.py')]) {
  process.exitCode ||= await mock([here('clients/replies.json'), '--', ...command]);
}
