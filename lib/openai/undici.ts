// The transport on Node. undici's `dispatch` hands over raw chunks, at a third of the CPU that fetch takes.

import { StringDecoder } from 'node:string_decoder';
import type { Dispatcher } from 'undici';
import type { Transport } from './transport.ts';

/** Connection pools, by proxy setting. All models share them, and their idle sockets keep no process alive. */
const pools = new Map<string, Promise<Dispatcher>>();

function dispatcherFor({ https_proxy, HTTPS_PROXY, http_proxy, HTTP_PROXY }: NodeJS.ProcessEnv): Promise<Dispatcher> {
  const proxies = [https_proxy, HTTPS_PROXY, http_proxy, HTTP_PROXY].join(' ').trim();
  if (!pools.has(proxies)) {
    // The one file loads in half the time that all of undici takes.
    const loading = proxies
      ? import('undici').then(proxyAgent)
      : import('undici/lib/dispatcher/agent.js').then(({ default: Agent }) => new Agent());
    pools.set(proxies, loading);
  }
  return pools.get(proxies) as Promise<Dispatcher>;
}

/** Plain HTTP is forwarded, since proxies often tunnel only to port 443. A tunnel that never opens is given up. */
const proxyAgent = ({ EnvHttpProxyAgent, Pool }: typeof import('undici')): Dispatcher =>
  new EnvHttpProxyAgent({
    proxyTunnel: false,
    clientFactory: (origin, options) => new Pool(origin, { ...options, headersTimeout: 10_000 }),
  });

export function undiciTransport(): Transport {
  let pool: Promise<Dispatcher> | undefined;
  return (url, headers, body, receiver) => {
    const decoder = new StringDecoder();
    let controller: Dispatcher.DispatchController | undefined;
    let cancelled = false;
    const cancel = () => {
      cancelled = true;
      controller?.abort(new Error('Cancelled'));
    };
    const handler: Dispatcher.DispatchHandler = {
      onRequestStart(started) {
        controller = started;
        if (cancelled) cancel();
      },
      onResponseStart(_, status, received) {
        if (status >= 200) receiver.start(status, (name) => received[name]?.toString());
      },
      onResponseData: (_, chunk) => receiver.text(decoder.write(chunk)),
      onResponseEnd: () => receiver.end(),
      onResponseError: (_, error) => receiver.fail(error),
    };
    const request = {
      origin: url.origin,
      path: url.pathname + url.search,
      method: 'POST',
      headers: { 'accept-encoding': 'identity', ...headers },
      body,
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    pool ??= dispatcherFor(process.env);
    // undici frees a socket one turn after its reply ends. A request made sooner would open another.
    pool.then(
      (dispatcher) => setImmediate(() => cancelled || dispatcher.dispatch(request, handler)),
      (error) => receiver.fail(error),
    );
    return cancel;
  };
}
