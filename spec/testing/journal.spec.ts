import { memoryJournal } from 'deeploop';
import { journalSpecs } from 'deeploop/testing';
import t from 'tap';

function inMemory() {
  const journals = new Map();
  return (id) => journals.get(id) ?? journals.set(id, memoryJournal()).get(id);
}

for (const { name, run } of journalSpecs(inMemory())) t.test(`memoryJournal ${name}`, run);

const withWriter = (change) => (journal) => ({
  read: journal.read,
  async open() {
    const writer = await journal.open();
    return { ...writer, ...change(writer) };
  },
});
const storing = (change) => withWriter((writer) => ({ append: (events) => writer.append(change(events)) }));

const FAULTS = {
  'drops NUL': [
    storing((events) => events.map((event) => (event.text ? { ...event, text: event.text.replace('\0', '') } : event))),
    /any text/,
  ],
  'sorts keys': [
    storing((events) => events.map((it) => Object.fromEntries(Object.entries(it).sort()))),
    /order of keys/,
  ],
  'reads one page': [
    (journal) => ({ ...journal, read: async () => (await journal.read()).slice(0, 1000) }),
    /in order/,
  ],
  'never lets go': [withWriter(() => ({ close() {} })), /second run/],
  'opens empty': [withWriter(() => ({ events: [] })), /approval/],
  'has no lock': [
    (journal) => ({ ...journal, open: () => journal.open().catch(() => ({ events: [], append() {}, close() {} })) }),
    /exactly one/,
  ],
};

for (const [fault, [spoil, spec]] of Object.entries(FAULTS)) {
  t.test(`a journal that ${fault} fails`, async (t) => {
    const journalFor = inMemory();
    await t.rejects(
      journalSpecs((id) => spoil(journalFor(id)))
        .find(({ name }) => spec.test(name))
        .run(),
    );
  });
}
