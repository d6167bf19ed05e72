import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

const maxBodyBytes = 128 * 2 ** 20;
const loopbackOrigin = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

export interface Received {
  method: string;
  /** With the query string. */
  path: string;
  headers: IncomingHttpHeaders;
  /** The body as text. */
  raw: string;
}

export function fail(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }));
}

/** Serves on loopback. `handle` gets each whole request, and must not reject. */
export async function listen(
  port: number,
  handle: (received: Received, response: ServerResponse, bytes: Buffer) => unknown,
) {
  // Idle connections stay open: closing one just as a client reuses it would be a fault that nobody scripted.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { method = '', url: path = '', headers } = request;
    if (headers.origin) {
      // Pages under test may call; the rest of the web may not read a recording or spend through the recorder.
      if (!loopbackOrigin.test(headers.origin))
        return fail(response, 403, 'Only pages on loopback may call this server.');
      response.setHeader('access-control-allow-origin', headers.origin);
      response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? '*');
      response.setHeader('access-control-expose-headers', '*');
      if (method === 'OPTIONS') return void response.writeHead(204).end();
    }
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBodyBytes) chunks.push(chunk);
    });
    request.on('end', () => {
      if (size > maxBodyBytes) return fail(response, 413, 'The request body is over the limit of 128 MiB.');
      const bytes = Buffer.concat(chunks);
      handle({ method, path, headers, raw: bytes.toString() }, response, bytes);
    });
  });
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () =>
      new Promise<void>((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
