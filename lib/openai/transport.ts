export type Header = (name: string) => string | undefined;

/** Sends one POST, and gives back a function that cancels it. It follows no redirect and has no timeouts of its own. */
export type Transport = (
  url: URL,
  headers: Record<string, string>,
  body: string | Uint8Array,
  receiver: Receiver,
) => () => void;

/** Called only after the transport has returned. No method throws. */
export interface Receiver {
  start(status: number, header: Header): void;
  text(chunk: string): void;
  end(): void;
  fail(error: unknown): void;
}

export function fetchTransport(send: typeof fetch = (url, init) => fetch(url, init)): Transport {
  return (url, headers, bytes, receiver) => {
    const controller = new AbortController();
    const exchange = async () => {
      // Wrappers that sign or log a request expect its body as a string.
      const body = typeof bytes === 'string' ? bytes : new TextDecoder().decode(bytes);
      const response = await send(url.href, {
        method: 'POST',
        headers,
        body,
        redirect: 'manual',
        signal: controller.signal,
      });
      // A browser hides a redirect behind status 0.
      receiver.start(response.status || 302, (name) => response.headers.get(name) ?? undefined);
      const reader = response.body?.getReader();
      const decoder = new TextDecoder();
      for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
        receiver.text(decoder.decode(read.value, { stream: true }));
        if (controller.signal.aborted) return reader?.cancel();
      }
      receiver.end();
    };
    exchange().catch((error) => receiver.fail(error));
    return () => controller.abort();
  };
}
