// The model that every example runs on: the endpoint in the environment, or else a script that says it is one.

import { type Model, openai } from 'deeploop';
import { mockServer, type Replies } from 'deeploop/testing';
import { startLocalModel } from '../local-model.ts';

export interface ExampleModel {
  model: Model;
  /** One line that says which model this is. Print it first. */
  label: string;
  close(): Promise<void>;
}

export async function localModel(): Promise<ExampleModel> {
  const { stop, ...endpoint } = await startLocalModel();
  return { model: openai(endpoint), label: `Model: ${endpoint.model} on llama.cpp`, close: stop };
}

export async function exampleModel(replies: Replies): Promise<ExampleModel> {
  const name = process.env.OPENAI_MODEL?.trim();
  const baseURL = process.env.OPENAI_BASE_URL?.trim();
  // A key alone is not a choice: many shells have one, and an example must not spend money unasked.
  if (name || baseURL) {
    const model = openai({});
    const host = baseURL ? new URL(baseURL).host : 'api.openai.com';
    return { model, label: `Model: ${name} at ${host}`, close: async () => {} };
  }
  const { url, close } = await mockServer({ replies });
  return {
    model: openai({ model: 'scripted', baseURL: url }),
    label: 'Scripted model over loopback HTTP. For a real one, set OPENAI_BASE_URL and OPENAI_MODEL.',
    close,
  };
}
