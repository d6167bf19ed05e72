// One contender does one job in a new folder, and is judged.

import { realpath, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseJson } from 'deeploop';
import { writeWorkbook } from '../examples/excel/workbook.ts';
import { temporaryFolder } from '../examples/run.ts';
import type { Contender } from './contenders.ts';
import type { Job, Outcome } from './job.ts';
import { type Endpoint, type Exchange, meter } from './meter.ts';
import { sandboxFor, type ToolName, toolsIn } from './tools.ts';

export interface Limits {
  /** Model calls for the whole tree. */
  maxCalls: number;
  minutes: number;
  sandbox: boolean;
}

export interface Trial {
  /** Why the judge failed it. */
  failure?: string;
  answer: string;
  /** What the contender threw. */
  error?: string;
  calls: number;
  /** Absent if the server did not report them for every reply. */
  tokens?: number;
  seconds: number;
  /** Absent if no agent was offered write_todos. */
  planned?: boolean;
  exchanges: Exchange[];
}

const INSTRUCTIONS = {
  en: 'Complete the request. Use your tools where they help.',
  zh: '完成用户的请求，需要时使用工具。',
};

/** Rejects if the endpoint is at fault, so that an outage is never counted against a contender. */
export async function runTrial(job: Job, contender: Contender, endpoint: Endpoint, limits: Limits): Promise<Trial> {
  const cwd = await realpath(await temporaryFolder('eval'));
  try {
    for (const [name, content] of Object.entries(job.files ?? {})) {
      await (typeof content === 'string'
        ? writeFile(join(cwd, name), content)
        : writeWorkbook(join(cwd, name), content));
    }
    const folder = { cwd, wrapper: limits.sandbox ? sandboxFor(cwd) : [] };
    const { exchanges, ...ending } = await attempt(job, folder, contender, endpoint, limits);
    const replies = exchanges.map((exchange) => readReply(exchange).text);
    const trial: Trial = { ...ending, ...countsOf(exchanges), exchanges };
    try {
      await job.judge({ answer: ending.answer, replies, folder });
    } catch (error) {
      trial.failure = (error as Error).message.replaceAll(`${cwd}/`, '');
    }
    return trial;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

async function attempt(job: Job, folder: Outcome['folder'], contender: Contender, endpoint: Endpoint, limits: Limits) {
  const { fetch, exchanges, stop, state } = meter(endpoint, limits.maxCalls);
  const available = toolsIn(folder);
  const pick = (names: ToolName[] = []) => names.map((name) => available[name]);
  const instructions = INSTRUCTIONS[job.language];
  const timer = setTimeout(() => stop.abort(new Error('It ran out of time.')), limits.minutes * 60_000);
  const started = performance.now();
  const ending = await contender({
    prompt: job.prompt,
    language: job.language,
    instructions,
    tools: pick(job.tools),
    subagents: (job.subagents ?? []).map((agent) => ({ ...agent, instructions, tools: pick(agent.tools) })),
    // The meter knows the real address and key.
    connection: { model: endpoint.model, baseURL: 'http://meter.invalid/v1', apiKey: 'none', fetch },
    signal: stop.signal,
  }).then(
    (answer) => ({ answer: answer?.trim() ?? '' }),
    (error) => ({ answer: '', error: `${(stop.signal.reason ?? error).message}` }),
  );
  clearTimeout(timer);
  stop.abort();
  if (state.outage) throw new Error(state.outage);
  return { ...ending, seconds: (performance.now() - started) / 1000, exchanges };
}

/** What a reply said, and the tools that it called. A guided reply holds either as JSON, whose arguments are not speech. */
function readReply({ request, reply }: Exchange): { text: string; calls: string[] } {
  const text = `${reply?.content ?? ''}`;
  if (!request.response_format) return { text, calls: (reply?.tool_calls ?? []).map((call) => call.function.name) };
  const { name = '', arguments: args } = (parseJson(text) ?? {}) as { name?: string; arguments?: { answer?: unknown } };
  return { text: name === 'final_answer' && typeof args?.answer === 'string' ? args.answer : '', calls: [name] };
}

function countsOf(exchanges: Exchange[]): Pick<Trial, 'calls' | 'tokens' | 'planned'> {
  const tokens = exchanges
    .filter(({ reply }) => reply)
    .reduce((sum, { usage }) => sum + Number(usage?.prompt_tokens) + Number(usage?.completion_tokens), 0);
  // A guided model is first asked whether it needs a todo list, and gets the tool only then.
  const couldPlan = exchanges.some(({ request }) =>
    /write_todos|todo list/.test(JSON.stringify(request.response_format ? request.messages : (request.tools ?? []))),
  );
  return {
    calls: exchanges.length,
    tokens: Number.isNaN(tokens) ? undefined : tokens,
    planned: couldPlan ? exchanges.some((exchange) => readReply(exchange).calls.includes('write_todos')) : undefined,
  };
}
