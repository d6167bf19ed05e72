// What every journal must do, as plain functions that any test runner can call.

import { deepStrictEqual, rejects, strictEqual } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { defineTool, type Journal, type JournalWriter, type Model, type StoredEvent } from '../core/index.ts';
import { approval } from '../plugins/approval.ts';
import { createAgent } from '../preset/agent.ts';

export interface JournalSpec {
  name: string;
  /** Rejects if the journal falls short. */
  run(): Promise<void>;
}

/** Gives the journal with this id. A new id is an empty journal; the same id again reaches the same stored events. */
export type JournalFactory = (id: string) => Journal | Promise<Journal>;

/** The specs that the memory, file and Postgres journals pass, to run on one of your own. */
export function journalSpecs(journalFor: JournalFactory): JournalSpec[] {
  return Object.entries(SPECS).map(([name, spec]) => ({
    name,
    async run() {
      const id = randomUUID();
      await spec(async (suffix = '') => journalFor(id + suffix));
    },
  }));
}

/** Each call stands for another process that comes to the spec's journal. A suffix picks a second journal. */
type Reach = (suffix?: string) => Promise<Journal>;

const SPECS: Record<string, (reach: Reach) => Promise<void>> = {
  async 'starts empty'(reach) {
    deepStrictEqual(await (await reach()).read(), []);
    await holding(reach(), ({ events }) => deepStrictEqual(events, []));
  },

  async 'keeps events in order, across appends and runs'(reach) {
    const events = Array.from({ length: 1200 }, (_, index) => sent(`${index}`));
    await holding(reach(), async (writer) => {
      for (const event of events.slice(0, 12)) await writer.append([event]);
      await writer.append(events.slice(12, -1));
    });
    await holding(reach(), async (writer) => {
      deepStrictEqual(writer.events, events.slice(0, -1));
      await writer.append(events.slice(-1));
    });
    deepStrictEqual(await (await reach()).read(), events);
  },

  async 'shows each append to readers at once, and keeps equal events apart'(reach) {
    await holding(reach(), async (writer) => {
      await writer.append([sent('again')]);
      const first = await (await reach()).read();
      await writer.append([sent('again')]);
      deepStrictEqual(await (await reach()).read(), [sent('again'), sent('again')]);
      deepStrictEqual(first, [sent('again')]);
    });
  },

  async 'keeps any text and the order of keys'(reach) {
    const texts = ['', '\0', '\\u0000', 'a\r\nb\u2028', '\ufeff计划 🙂', '\ud83d', `'"\\{,}$1`, '长'.repeat(1_000_000)];
    const args = JSON.parse('{"z":1e21,"aa":0.1,"__proto__":{"\\u0000":null},"a":[]}');
    const events: StoredEvent[] = [
      ...texts.map(sent),
      { type: 'todos', todos: [{ content: '\0\ud83d', status: 'pending' }], callId: 'a/0.0', ...ROOT },
      { type: 'tool.started', callId: 'a/1.0', name: 'any', args, ...ROOT },
    ];
    await holding(reach(), (writer) => writer.append(events));
    const stored = await (await reach()).read();
    strictEqual(stored.length, events.length);
    for (const [index, event] of events.entries()) {
      const json = JSON.stringify(event);
      strictEqual(JSON.stringify(stored[index]), json, `This event came back changed: ${json.slice(0, 200)}`);
    }
  },

  async 'refuses a second run, and the first goes on'(reach) {
    const journal = reach();
    await holding(journal, async (writer) => {
      await rejects(holding(journal, ignore), 'The same journal was opened twice.');
      await rejects(holding(reach(), ignore), 'A held journal was opened.');
      await writer.append([sent('first')]);
    });
    await holding(journal, ({ events }) => deepStrictEqual(events, [sent('first')]));
  },

  async 'lets in exactly one of many runs that come at once'(reach) {
    const tries = await Promise.allSettled(Array.from({ length: 8 }, async () => (await reach()).open()));
    const writers = tries.flatMap((attempt) => (attempt.status === 'fulfilled' ? [attempt.value] : []));
    for (const writer of writers) await writer.close();
    strictEqual(writers.length, 1);
  },

  async 'keeps two conversations apart'(reach) {
    await holding(reach(), async (one) => {
      await holding(reach('-2'), (two) => two.append([sent('two')]));
      await one.append([sent('one')]);
    });
    deepStrictEqual(await (await reach()).read(), [sent('one')]);
    deepStrictEqual(await (await reach('-2')).read(), [sent('two')]);
  },

  async 'carries a run through an approval and into a second turn'(reach) {
    let payments = 0;
    const pay = defineTool({ name: 'pay', run: () => ++payments });
    const agent = createAgent({ model: scripted, tools: [pay], plugins: [approval({ tools: ['pay'] })] });
    const { asks = [] } = await agent.run('Pay.', { journal: await reach() });
    deepStrictEqual([asks.length, payments], [1, 0]);
    const answers = Object.fromEntries(asks.map(({ id }) => [id, { decision: 'approve' } as const]));
    strictEqual((await agent.resume({ journal: await reach(), answers })).answer, 'I have read 3 messages.');
    strictEqual((await agent.run('And now?', { journal: await reach() })).answer, 'I have read 5 messages.');
    strictEqual(payments, 1);
  },
};

const ROOT = { path: ['main'], agentId: 'a' };
const sent = (text: string): StoredEvent => ({ type: 'sent', text, ...ROOT });
const ignore = () => {};

async function holding(journal: Promise<Journal>, work: (writer: JournalWriter) => unknown): Promise<void> {
  const writer = await (await journal).open();
  try {
    await work(writer);
  } finally {
    await writer.close();
  }
}

const scripted: Model = async ({ messages }) => {
  if (messages.length > 1)
    return { message: { role: 'assistant', content: `I have read ${messages.length} messages.` } };
  const call = { id: 'call', type: 'function', function: { name: 'pay', arguments: '{}' } } as const;
  return { message: { role: 'assistant', content: null, tool_calls: [call] } };
};
