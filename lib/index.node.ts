// The root entry on Node: the same, with undici in place of fetch.

import type { Model } from './core/index.ts';
import { createModel, type OpenAIOptions } from './openai/model.ts';
import { undiciTransport } from './openai/undici.ts';

export * from './index.ts';

export const openai = (options: OpenAIOptions = {}): Model => createModel(options, undiciTransport);
