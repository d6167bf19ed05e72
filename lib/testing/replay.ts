// Serves a recording, matching each request by its conversation rather than by its place in the file.
import { createHash } from 'node:crypto';
import { type Api, apiOf, promptOf, quote, type RequestBody, turnsOf } from './conversation.ts';
import { type Recorded, readRecording } from './recording.ts';
import type { Reply } from './reply.ts';
import type { Script } from './script.ts';
import { keysIn, mask, secretsOf } from './secrets.ts';
import { type MockServer, type ServerOptions, serve } from './server.ts';

export interface ReplayOptions extends ServerOptions {
  file: string | URL;
  /** Text that changes from run to run, such as a date or a temporary folder. */
  ignore?: RegExp[];
}

type Line = { at: string; text: string };

/** What must be equal for a recorded reply to fit. Call ids are left out, as some clients make up their own. */
function linesOf(api: Api | undefined, request: RequestBody, clean: (text: string) => string): Line[] {
  const tools = (request.tools ?? []).map((tool) => tool.function?.name ?? tool.name ?? tool.type);
  // deeploop offers this one only once a result is cut short, which the turns show. Some recordings have it throughout.
  const names = tools.filter((name) => name !== 'expand_result');
  return [
    { at: 'the API', text: `${api}, ${request.stream ? 'streamed' : 'not streamed'}` },
    { at: 'the tool names', text: names.sort().join(', ') },
    ...turnsOf(request).map(({ at, role, text, calls }) => ({
      at,
      text: clean(`${role}: ${text}${calls.map(({ name, args }) => ` ${name}(${args})`).join('')}`),
    })),
  ];
}

const keyOf = (lines: Line[]) =>
  createHash('sha256')
    .update(JSON.stringify(lines.map((line) => line.text)))
    .digest('hex');

function differenceFrom(recorded: Line[][], sent: Line[]): string {
  const likeness = (lines: Line[]) =>
    lines.filter((line, index) => line.text === sent[index]?.text).length - Math.abs(lines.length - sent.length) / 2;
  const scores = recorded.map(likeness);
  const index = scores.indexOf(scores.reduce((a, b) => Math.max(a, b), -Infinity));
  const nearest = recorded[index];
  if (!nearest) return 'The recording is empty.';

  const longer = nearest.length > sent.length ? nearest : sent;
  const line = longer.findIndex((_, at) => nearest[at]?.text !== sent[at]?.text);
  const [was, is] = [nearest[line]?.text, sent[line]?.text];
  let column = 0;
  while (was?.[column] !== undefined && was[column] === is?.[column]) column++;
  const excerpt = (text?: string) => quote(text && (column > 40 ? `…${text.slice(column - 40)}` : text), 120);
  return `It first differs from exchanges[${index}] at ${longer[line]?.at}.\n  recorded: ${excerpt(was)}\n  received: ${excerpt(is)}`;
}

function replyOf({ status, headers, body, sizes, broken }: Recorded): Reply {
  const bytes = Buffer.from(body.join(''));
  let end = 0;
  // The last chunk takes whatever is left, so the text can be edited by hand.
  const chunks = sizes.slice(0, -1).map((size) => {
    end += size;
    return bytes.subarray(end - size, end);
  });
  chunks.push(bytes.subarray(end));
  return { status, headers, chunks, ...(broken && { [broken]: chunks.length }) };
}

function replayScript(exchanges: Recorded[], ignore: RegExp[]): Script {
  // Masks are as long as the secret that they hide, and the key at replay is seldom the one that was recorded.
  const patterns = [/\*{8,}/, ...ignore].map((pattern) => new RegExp(pattern, `${pattern.flags.replace('g', '')}g`));
  const clean = (text: string) =>
    patterns.reduce((soFar, pattern) => soFar.replace(pattern, '…'), mask(text, keysIn(text)));
  const recordedLines = ({ api, request }: Recorded) => linesOf(api, request, clean);
  const unused = new Map(exchanges.map((exchange, index) => [exchange, index]));
  // Equal requests, such as a retry after a 429, get their replies in the recorded order.
  const byRequest = new Map<string, { tries: Recorded[]; served: number }>();
  for (const exchange of exchanges) {
    const key = keyOf(recordedLines(exchange));
    if (!byRequest.has(key)) byRequest.set(key, { tries: [], served: 0 });
    byRequest.get(key)?.tries.push(exchange);
  }

  return {
    next(request, _turns, received) {
      const secrets = secretsOf(received);
      const sent = linesOf(apiOf(received.path), request, (text) => clean(mask(text, secrets)));
      const match = byRequest.get(keyOf(sent));
      const exchange = match?.tries[match.served++ % match.tries.length];
      if (!exchange) throw new Error(differenceFrom(exchanges.map(recordedLines), sent));
      unused.delete(exchange);
      return replyOf(exchange);
    },
    unused: () =>
      [...unused].map(
        ([{ request }, index]) => `exchanges[${index}] was never requested: ${quote(promptOf(turnsOf(request)))}`,
      ),
  };
}

/** Not strict by default: the recorded server has already judged these requests. */
export async function replayServer({ file, ignore = [], ...options }: ReplayOptions): Promise<MockServer> {
  return serve(replayScript(await readRecording(file), ignore), { strict: false, ...options });
}
