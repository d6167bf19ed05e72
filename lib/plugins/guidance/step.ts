// One step of a guided model. A reply that repeats a call or answers too early is dropped, and asked for again.

import {
  type Context,
  type CorePrompts,
  Failure,
  Halt,
  type ModelRequest,
  type Next,
  type Reply,
  type ToolCall,
} from '../../core/index.ts';
import { clip } from '../text.ts';
import { choices, isGivingUp, listed, type Wanted } from './choices.ts';
import { type GuidancePrompts, languages } from './prompts.ts';
import { asksForPlan, confirms, diagnose, followedBy, type Send, startOver } from './questions.ts';
import {
  firstOpen,
  type GuidanceOptions,
  type Guided,
  type Made,
  made,
  PLANNER,
  type Prompts,
  repeats,
  type Setting,
  standing,
  triesAgain,
  turnOf,
  withReminders,
} from './turn.ts';

const MAX_DOUBTS = 3;
const MAX_SLIPS = 2;

export function step(
  request: ModelRequest,
  next: Next<ModelRequest, Reply>,
  ctx: Context<Guided>,
  given: GuidanceOptions,
  defaults: Omit<Prompts, keyof GuidancePrompts | keyof CorePrompts>,
) {
  const prompts = {
    ...defaults,

    ...ctx.agent.prompts,
    ...languages[given.language ?? 'en'],
    ...given.prompts,
  };
  // A step is many requests, and a halt of any one ends it.
  const send: Send = (asked) => next(asked).then((reply) => (reply instanceof Halt ? Promise.reject(reply) : reply));
  return replyTo(request, send, ctx, { ...given, prompts }).catch((thrown) =>
    thrown instanceof Halt ? thrown : Promise.reject(thrown),
  );
}

async function replyTo(given: ModelRequest, send: Send, ctx: Context<Guided>, setting: Setting): Promise<Reply> {
  const { prompts } = setting;
  const turn = turnOf(ctx, prompts);
  if (
    turn.plan === undefined &&
    !turn.todos &&
    ctx.path.length === 1 &&
    given.tools.some(({ name }) => name === PLANNER)
  ) {
    const asks = (words = '') => asksForPlan(send, words, prompts);
    turn.plan = (await asks(turn.request)) || (await asks(ctx.agent.options.instructions));
    await ctx.record({ type: 'guidance', learned: { plan: turn.plan } });
  }

  const tools = listed(given.tools, turn, setting);
  const system = turn.plan ? given.system : given.system.replace(prompts.planning, '').trim();
  const request = { ...given, system, tools, messages: withReminders(given.messages, prompts) };
  const todo = firstOpen(turn.todos);
  const latest = turn.work.at(-1);
  // The last result alone may be a file that it has just read, with the failing tests just before.
  const result = standing(turn)
    .slice(-3)
    .map(({ name, result }) => `\n${name}: ${clip(result, 400)}`)
    .join('');
  const isMet = async () =>
    latest
      ? latest.rejected || confirms(send, request, prompts.succeeded(turn.request, result))
      : !(await confirms(send, request, prompts.needsTool(turn.request)));

  const withheld = new Set<string>();
  let wanted: Wanted | undefined;
  let [urged, slips] = [false, 0];
  let advised: ModelRequest | undefined;
  if (turn.last?.failed) {
    const isStuck =
      turn.last.name !== 'task' &&
      turn.work.filter(({ name, failed }) => failed && name === turn.last?.name).length > 1;
    advised = isStuck ? startOver(request, prompts) : await diagnose(send, request, turn, prompts);
  }
  if (todo && latest && turn.last === latest && !latest.failed) {
    if (await confirms(send, request, prompts.stepDone(todo.content))) wanted = 'tick';
  }

  while (true) {
    const open = tools.filter(({ name }) => !withheld.has(name));
    const reply = await send({ ...(advised ?? request), guide: choices(open, turn, setting, wanted) });
    if (reply.stopped) return reply;

    if (reply.message.tool_calls?.length) {
      const tool_calls = reply.message.tool_calls.map(withDataInside);
      const call = made(tool_calls[0] as ToolCall);
      const { name, args, key } = call;
      if (hasStrayBrace(args) && slips++ < MAX_SLIPS) continue;
      if (tools.some((tool) => tool.name === name && isGivingUp(tool, setting))) {
        if (urged) throw new Failure('no_answer', `The model gave up: ${args.reason}`);
        // It often gives up at the first obstacle, so it has to say so twice.
        [urged, advised] = [true, followedBy(request, prompts.tryAgain)];
        withheld.clear();
        continue;
      }
      const repeat = repeats(turn, key) ?? (triesAgain(turn, call) && 'likely');
      if (!repeat || (advised && repeat === 'likely') || withheld.has(name) || wanted === 'answer')
        return { ...reply, message: { ...reply.message, tool_calls } };
      if (advised) withheld.add(name);
      else if (!todo && repeat === 'surely' && (await isMet())) wanted = 'answer';
      else advised = await diagnose(send, request, turn, prompts);
      continue;
    }

    if (wanted || tools.every(({ name }) => name === PLANNER)) return reply;
    if ((todo && latest) || (await isMet())) {
      if (!todo) return reply;
      wanted = 'tick';
    } else {
      const doubts = (turn.doubts ?? 0) + 1;
      if (doubts > MAX_DOUBTS) throw new Failure('no_answer', `The model kept finding its work unfinished.${result}`);
      await ctx.record({ type: 'guidance', learned: { doubts } });
      if (latest) advised ??= await diagnose(send, request, turn, prompts);
      wanted = 'call';
    }
    ctx.emit({ type: 'retry', reason: 'The answer came before the work was done.', delay: 0 });
  }
}

/** The router takes only a description, so the `data` that the model chose for its child joins that. */
function withDataInside(call: ToolCall): ToolCall {
  const { data, ...args } = made(call).args;
  if (call.function.name !== 'task' || !args.subagent_type || typeof data !== 'string') return call;
  const description = `${args.description}\n${data}`.trim();
  return { ...call, function: { name: 'task', arguments: JSON.stringify({ ...args, description }) } };
}

/** A model that closes the call before its last text writes `print(x)}"}}`, since the grammar takes the brace for text. */
function hasStrayBrace(args: Made['args']): boolean {
  const last = Object.values(args).at(-1);
  return typeof last === 'string' && /[^\s}]\}+$/.test(last) && last.split('}').length > last.split('{').length;
}
