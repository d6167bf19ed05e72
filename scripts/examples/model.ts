// The model that every example runs on: a local one, the endpoint in the environment, or a stand-in that says it is one.

import type { OpenAIOptions } from 'deeploop';
import { mockServer, type Replies } from 'deeploop/testing';
import { startLocalModel } from '../local-model.ts';

export interface ExampleModel {
  endpoint: OpenAIOptions;
  /** One line that says which model this is. Print it first. */
  label: string;
  close(): Promise<void>;
}

export async function localModel(): Promise<ExampleModel> {
  const { stop, ...endpoint } = await startLocalModel();
  return { endpoint: { ...endpoint, guided: true }, label: `Model: ${endpoint.model} on llama.cpp`, close: stop };
}

export async function exampleModel(standIn: () => Promise<ExampleModel>): Promise<ExampleModel> {
  if (process.argv.includes('--local')) return localModel();
  const model = process.env.OPENAI_MODEL?.trim();
  const baseURL = process.env.OPENAI_BASE_URL?.trim();
  // A key alone is not a choice: many shells have one, and an example must not spend money unasked.
  if (!model && !baseURL) return standIn();
  const host = baseURL ? new URL(baseURL).host : 'api.openai.com';
  return { endpoint: {}, label: `Model: ${model} at ${host}`, close: async () => {} };
}

export const scripted = (replies: Replies) => async (): Promise<ExampleModel> => {
  const { url, close } = await mockServer({ replies });
  return {
    endpoint: { model: 'scripted', baseURL: url },
    label: 'Scripted model over loopback HTTP. For a real one, pass --local.',
    close,
  };
};
