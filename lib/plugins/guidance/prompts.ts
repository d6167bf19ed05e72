// What guidance says to a model.

const en = {
  triage: (request: string) => `Does this contain a word like "plan" or "todo list", as an order? ${request}`,
  /** Their answers alternate, and start with "no". */
  triageExamples: [
    'Have the clerk find the invoice, then have the cashier pay it.',
    'Plan, then book the trip.',
    '先查天气，再收拾行李，最后叫车。',
    '先写个计划，然后翻译。',
    'Get the size of the hall, then price the carpet.',
    'Tidy up, and track it in a checklist.',
  ],
  guidedTodos: 'Set your todo list: a few short steps. Mark a step completed once it is done.',
  guidedTask:
    'Have a sub-agent do one step. It sees only description, and the earlier result that you copy into data. Sub-agents:\n',
  giveUp: 'Only if the request cannot be done.',
  restate: (request: string) =>
    `The request was: ${request}\nIf all of it is done, give the final answer. Otherwise make the next call.`,
  nextTodo: (item: string) => `Now do this step: ${item}`,
  stepDone: (item: string) => `Have you now carried out this step? ${JSON.stringify(item)} Answer yes or no.`,
  needsTool: (request: string) => `The request was: ${request}\nDoes it need any of the tools? Answer yes or no.`,
  succeeded: (request: string, result: string) =>
    `The last results were:${result}\nThe request was: ${request}\nDo the results show that it succeeded? Answer yes or no.`,
  tryAgain: 'It is not done yet. Start again from the request, in a simpler way.',
  startOver: (errors: string) =>
    `Your earlier tries failed: ${errors}\nWrite a new one from scratch, in the simplest and most usual way.`,
  diagnose:
    'Stop and think. Pick the line of a result that shows what is still wrong or missing. Say in one sentence what causes it, and in one what exact change or step will solve it.',
  diagnosed: (diagnosis: string) => `You found: ${diagnosis}\nNow act on that.`,
};

export type GuidancePrompts = typeof en;

const zh: GuidancePrompts = {
  // In English with examples in both languages, this sorts Chinese requests better than a Chinese question does.
  triage: en.triage,
  triageExamples: en.triageExamples,
  guidedTodos: '设置待办清单：几个简短的步骤。做完一步就标为 completed。',
  guidedTask: '让子代理做一个步骤。它只能看到 description，以及你抄到 data 里的之前的结果。子代理：\n',
  giveUp: '仅在请求无法完成时使用。',
  restate: (request) => `请求是：${request}\n如果已全部完成，就给出最终答案；否则进行下一次调用。`,
  nextTodo: (item) => `现在做这一步：${item}`,
  stepDone: (item) => `这一步你已经做过了吗？“${item}” 回答 yes 或 no。`,
  needsTool: (request) => `请求是：${request}\n它需要用到工具吗？回答 yes 或 no。`,
  succeeded: (request, result) =>
    `最近的结果是：${result}\n请求是：${request}\n这些结果是否表明请求已成功完成？回答 yes 或 no。`,
  tryAgain: '还没有完成。请从请求出发，换一种更简单的做法重新做。',
  startOver: (errors) => `之前的尝试都失败了：${errors}\n请用最简单、最常见的做法从头重写。`,
  diagnose:
    '停下来想一想。从结果中选出表明还有错误或遗漏的那一行，用一句话说明原因，再用一句话说明具体怎样修改或做哪一步才能解决。',
  diagnosed: (diagnosis) => `你发现：${diagnosis}\n现在据此行动。`,
};

export const languages = { en, zh };
