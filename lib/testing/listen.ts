import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

const maxBodyBytes = 128 * 2 ** 20;

export interface Received {
  method: string;
  /** With the query string. */
  path: string;
  headers: IncomingHttpHeaders;
  /** The body as text. */
  raw: string;
}

/** Serves on loopback. `handle` gets each whole request, and must not reject. */
export async function listen(port: number, handle: (received: Received, response: ServerResponse) => Promise<void>) {
  // Idle connections stay open: closing one just as a client reuses it would be a fault that nobody scripted.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { method = '', url: path = '', headers } = request;
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBodyBytes) chunks.push(chunk);
    });
    request.on('end', () => {
      if (size <= maxBodyBytes) handle({ method, path, headers, raw: Buffer.concat(chunks).toString() }, response);
      else response.writeHead(413).end('{"error":{"message":"The request body is over the limit of 128 MiB."}}');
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
