import { join } from 'node:path';
import { skills } from 'deeploop/node';
import * as fc from 'fast-check';
import t from 'tap';
import { frontMatter } from '../../lib/node/front-matter.ts';
import { calls, delegate, ofType, setUp, toolNames } from '../support.ts';
import { folder, GBK, PNG, perform } from './workspace-support.ts';

const skill = (name, description = 'Does things.') =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n# Steps of ${name}\n`;
const index = (plugin) => plugin.instructions.split('\n').filter((line) => line.startsWith('- '));

t.test('the prompt has AGENTS.md and an index, but no bodies', async (t) => {
  const dir = folder(t, {
    'AGENTS.md': '\uFEFFUse tabs.\r\nBe brief.\r\n',
    'pdf/SKILL.md': skill('pdf'),
    '.agents/skills/excel/SKILL.md': skill('excel'),
    '.agents/skills/again': { link: '../../pdf' },
    '../elsewhere/SKILL.md': skill('linked'),
    linked: { link: '../elsewhere' },
    'src/index.ts': '',
  });
  const { agent, requests, events, onEvent } = await setUp(t, [{ text: 'Hi.' }], { plugins: [skills(dir)] });
  await agent.run('Go.', { onEvent });
  const system = requests[0].messages[0].content;
  t.match(
    system,
    /^Use tabs.\nBe brief.\n\n.*read_skill.*\n- linked: Does things.\n- pdf: Does things.\n- excel: Does things.\n/,
  );
  t.notMatch(system, 'Steps of');
  t.same(ofType(events, 'warning'), []);
  t.same(index(skills(join(dir, 'pdf'), join(dir, 'linked'))), ['- pdf: Does things.', '- linked: Does things.']);
});

t.test('a folder with nothing in it costs nothing, and a missing one throws', async (t) => {
  const { agent, requests } = await setUp(t, [{ text: 'Hi.' }], {
    plugins: [skills(folder(t))],
    todos: false,
    generalPurpose: false,
  });
  await agent.run('Go.');
  t.same([requests[0].messages.length, toolNames(requests[0])], [1, []]);
  t.throws(() => skills(join(folder(t), 'missing')), /folder that exists/);
});

t.test("read_skill gives the body, and the files in the skill's folder alone", async (t) => {
  const dir = folder(t, {
    'a/SKILL.md': skill('a'),
    'a/references/x.md': 'Detail',
    'a/.env': 'KEY=1',
    'a/logo.png': PNG,
    other: 'x',
  });
  const steps = [undefined, 'references/x.md', '../other', '.env', 'logo.png'].map((file_path) => [
    'read_skill',
    { name: 'a', file_path },
  ]);
  t.match(await perform(t, skills(dir), [...steps, ['read_skill', { name: 'b' }]]), [
    `# Steps of a\n\n[Its folder: ${dir}/a]`,
    /^Detail$/,
    /is outside/,
    /protected/,
    /is binary/,
    /no skill "b". The skills are: a./,
  ]);
});

t.test('the forms that authors write all give the same skill', async (t) => {
  const text = "Use when: it's a #1 报表";
  const forms = {
    plain: skill('s', text),
    bom: `\uFEFF${skill('s', text)}`,
    crlf: skill('s', text).replaceAll('\n', '\r\n'),
    padded: `\n${skill('s', text).replaceAll('\n', ' \n')}`,
    folded: skill('s', ">-\n  Use when: it's\n\n  a #1 报表"),
    literal: skill('s', "| # why\n  Use when:\n  it's a #1 报表"),
    continued: skill('s', "\n  Use when: it's\n  a #1 报表"),
    double: skill('"s"', '"Use when: it\'s\n  a #1 \\u62a5表" # why'),
    single: skill("'s'", "'Use when: it''s a #1 报表'"),
    commented: skill('s # why', `${text}\n# why`),
    nested: skill('s', `${text}\nmetadata:\n  name: other\n  description: other\nallowed-tools:\n- Read`),
    unnamed: `---\ndescription: ${text}\n---`,
  };
  for (const [form, content] of Object.entries(forms)) {
    t.same(index(skills(folder(t, { 's/SKILL.md': content }))), [`- s: ${text}`], form);
  }
  t.same(index(skills(folder(t, { 's/skill.md': skill('s', 'x'.repeat(5000)) }))), [`- s: ${'x'.repeat(1024)}`]);
});

t.test('any quoted description comes back as its words', async (t) => {
  const text = fc.string({ unit: fc.constantFrom(...'a名😀 :#"\'\\->|') });
  const holds = (text) =>
    [JSON.stringify(text), `'${text.replaceAll("'", "''")}'`, `>\n  ${text}`].every(
      (form) => frontMatter(skill('s', form)).fields.get('description') === text.replace(/ +/g, ' ').trim(),
    );
  await t.resolves(fc.assert(fc.property(text, holds), { seed: 1, numRuns: 500 }));
});

t.test('each skipped file is reported with its reason, once a run, and the rest load', async (t) => {
  const dir = folder(t, {
    '../private': 'hunter2',
    'AGENTS.md': { link: '../private' },
    'a/SKILL.md': skill('good'),
    'b/SKILL.md': skill('good'),
    'c/SKILL.md': '# No front matter',
    'd/SKILL.md': '---\nname: d\n',
    'e/SKILL.md': '---\nname: e\n---\n',
    'f/SKILL.md': GBK,
    '.agents/skills/gone': { link: 'nowhere' },
  });
  const plugin = skills(dir);
  const replies = [calls(delegate('general-purpose', 'Help.')), { text: 'Helped.' }, { text: 'Done.' }];
  const { agent, events, onEvent } = await setUp(t, replies, { plugins: [plugin] });
  await agent.run('Go.', { onEvent });
  const warnings = ofType(events, 'warning').map(({ message }) => message.replaceAll(`${dir}/`, ''));
  t.equal(warnings.length, 7);
  t.match(warnings, [
    /^Skipped AGENTS.md: .*outside/,
    /^Skipped b\/SKILL.md: The skill in a is also named "good"/,
    /^Skipped c\/SKILL.md: .*does not start with front matter/,
    /^Skipped d\/SKILL.md: .*no closing ---/,
    /^Skipped e\/SKILL.md: .*no description/,
    /^Skipped f\/SKILL.md: .*not utf-8/,
    /^Skipped .agents\/skills\/gone: .*no such file/,
  ]);
  t.same(index(plugin), ['- good: Does things.']);
  t.notMatch(plugin.instructions, 'hunter2');
});
