import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import t from 'tap';
import { excelAgent } from '../../scripts/examples/excel/agent.ts';
import { readWorkbook } from '../../scripts/examples/excel/workbook.ts';
import { python } from '../../scripts/examples/python.ts';
import { call, calls, delegate, scripted, toolNames } from '../support.ts';
import { endpoint, folderFor, needsPython, runScript } from './run.ts';

const main = 'examples/excel/main.ts';
const pandas = await needsPython('pandas', 'openpyxl', 'matplotlib');

t.test('copies the first column of a CSV with a BOM and a Chinese name', pandas, async (t) => {
  const { status, stdout, folder } = await runScript(t, main, ['first-column']);
  t.equal(status, 0);
  t.match(stdout, /^Scripted model/);
  t.equal(
    readFileSync(`${folder}/first_column.csv`, 'utf8'),
    '\uFEFF问题\n如何重置密码？\n"Shipping, and returns"\n007\n"What is ""Plus""?"\n',
  );
});

t.test('cleans the sales workbook, and charts the monthly totals', pandas, async (t) => {
  const { status, stdout, folder } = await runScript(t, main);
  t.equal(status, 0);
  t.match(stdout, 'Rows kept: 5. Duplicates: 1. With no date or amount: 2.');
  t.strictSame(await readWorkbook(`${folder}/report.xlsx`), {
    Clean: [
      ['订单', '日期', '客户', '金额'],
      ['A-101', '2025-01-06T00:00:00', '青禾茶业', 1200],
      ['A-102', '2025-01-21T00:00:00', 'Müller GmbH', 349.5],
      ['A-103', '2025-02-03T00:00:00', '远山书店', 2480],
      ['A-105', '2025-02-26T00:00:00', null, 90],
      ['A-107', '2025-03-14T00:00:00', 'Müller GmbH', 1875.25],
    ],
    Monthly: [
      ['Month', 'Total'],
      ['2025-01', 1549.5],
      ['2025-02', 2570],
      ['2025-03', 1875.25],
    ],
  });
  t.ok(readFileSync(`${folder}/report.xlsx`).includes('xl/media/image1.png'));
});

t.test("takes the user's file, and keeps a formula in it as text", pandas, async (t) => {
  const file = `${folderFor(t)}/my sales.csv`;
  writeFileSync(file, 'Sales export\r\n\r\nDate;Note;Amount\r\n2025-04-01;=1+1;5\r\n');
  const { folder } = await runScript(t, main, ['sales', file]);
  t.strictSame((await readWorkbook(`${folder}/report.xlsx`)).Clean[1], ['2025-04-01T00:00:00', '=1+1', 5]);
});

t.test('stops at an ambiguous date, and names it', pandas, async (t) => {
  const file = `${folderFor(t)}/sales.csv`;
  writeFileSync(file, 'date,amount\n2025-04-01,5\n01/02/2025,6\n');
  const { status, stdout, folder } = await runScript(t, main, ['sales', file]);
  t.equal(status, 1);
  t.match(stdout, "Row 3, date: cannot be sure what '01/02/2025' means");
  t.notOk(existsSync(`${folder}/report.xlsx`));
});

t.test('reads tables and numbers as people save them', pandas, async (t) => {
  const cwd = folderFor(t);
  const tables = {
    'a,b\n1,2\n': [
      ['a', 'b'],
      ['1', '2'],
    ],
    'a;b\r1,5;2,5\r': [
      ['a', 'b'],
      ['1,5', '2,5'],
    ],
    'Title\nMade,today\n\na\tb\tc\t\n1\t\t3\t\n': [
      ['a', 'b', 'c'],
      ['1', null, '3'],
    ],
    'a,b,c\n1,,\n2,,\n3,4,5\n': [
      ['a', 'b', 'c'],
      ['1', null, null],
      ['2', null, null],
      ['3', '4', '5'],
    ],
    'name\nNA\n"x, y"\n': [['name'], ['NA'], ['x, y']],
    'item,n\na,1\nSubtotal,1\nitem,n\nb,2\nGrand Total:,3\n': [
      ['item', 'n'],
      ['a', '1'],
      ['b', '2'],
    ],
    '地区,日期,额\n北,一月,1\n合 计,,1\n': [
      ['地区', '日期', '额'],
      ['北', '一月', '1'],
    ],
    'item,n\na,1\nb,2\n,3\n': [
      ['item', 'n'],
      ['a', '1'],
      ['b', '2'],
    ],
    'firm,land,n\nTotal,FR,1\nb,DE,1\n,,3\n': [
      ['firm', 'land', 'n'],
      ['Total', 'FR', '1'],
      ['b', 'DE', '1'],
      [null, null, '3'],
    ],
    'name\nx;y\nz\n': [['name'], ['x;y'], ['z']],
    'a,b\n1,2\n3,4,late note\n': [
      ['a', 'b', ''],
      ['1', '2', null],
      ['3', '4', 'late note'],
    ],
  };
  for (const [index, text] of Object.keys(tables).entries()) writeFileSync(`${cwd}/${index}.csv`, text);
  const numbers = {
    '1,234.50': 1234.5,
    '￥ 12': 12,
    '-0.125': -0.125,
    '1,234': null,
    '1.234': null,
    '12,5': 12.5,
    '1.234,5': 1234.5,
    '１２': 12,
    '1.2E+03': 1200,
    nan: null,
  };
  const code = `
import json, sys, pandas as pd, tables
def number(text):
    try: return tables.numbers(pd.Series([text]))[0]
    except ValueError: return None
read = [tables.read_table(f"{index}.csv") for index in range(${Object.keys(tables).length})]
print(json.dumps([[[list(t), *t.values.tolist()] for t in read], [number(text) for text in json.load(sys.stdin)]]))`;
  const { output } = await python(['-c', code], { cwd, input: JSON.stringify(Object.keys(numbers)) });
  t.strictSame(JSON.parse(output.split('\n').at(-1)), [Object.values(tables), Object.values(numbers)]);
});

t.test("takes any request and folder, and runs a real model's Python only when allowed", pandas, async (t) => {
  const { server } = await scripted(t, {
    Leave: [calls(delegate('CodeAgent', 'Write it')), { text: 'It is there.' }],
    Write: [call('python_runner', { code: 'open("note.txt", "w").close()' }), { text: 'Written.' }],
  });
  const folder = folderFor(t);
  const args = ['--folder', folder, 'Leave a note'];
  t.match(await runScript(t, main, args, endpoint(server)), { status: 1, stderr: /pass --yes/ });
  t.same(readdirSync(folder), []);
  t.match(await runScript(t, main, [...args, '--yes'], endpoint(server)), { status: 0, stdout: /It is there\./ });
  t.same(readdirSync(folder), ['note.txt']);
});

t.test('WebSearch asks the endpoint that the user names', async (t) => {
  const asked = [];
  const search = createServer((request, response) => {
    asked.push(request.url);
    if (asked.length > 1) return response.writeHead(403).end('<html>');
    response.end(JSON.stringify({ results: [{ title: 'Rates', url: 'u', content: '7.1', engine: 'x' }] }));
  }).listen(0, '127.0.0.1');
  await once(search, 'listening');
  t.teardown(() => search.close().closeAllConnections());
  const { model, requests } = await scripted(t, [
    calls(delegate('WebSearch', 'Find the rate')),
    call('web_search', { query: '汇率 & more' }),
    call('web_search', { query: 'again' }),
    { text: '7.1' },
    { text: 'It is 7.1.' },
  ]);
  const searchURL = `http://127.0.0.1:${search.address().port}/search?language=zh`;
  await excelAgent({ model, folder: folderFor(t), searchURL }).run('What is the rate?');
  t.equal(asked[0], '/search?language=zh&q=%E6%B1%87%E7%8E%87+%26+more&format=json');
  t.equal(requests[2].messages.at(-1).content, '[{"title":"Rates","url":"u","content":"7.1"}]');
  t.match(requests[3].messages.at(-1).content, 'answered 403');
  t.notOk(toolNames(requests[0]).some((name) => /write_file|edit_file|python/.test(name)));
});
