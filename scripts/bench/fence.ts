// Lets this process connect to one server and nowhere else, and counts the bytes in both directions.
// Every client in Node (fetch, undici, http, tls) connects through this one method, before any name is looked up.

import { Socket } from 'node:net';

const trafficOn = (socket: Socket) => socket.bytesRead + socket.bytesWritten;

export function fence(url: string) {
  const { hostname, port } = new URL(url);
  const open = new Set<Socket>();
  const refused: string[] = [];
  let opened = 0;
  let trafficOnClosed = 0;

  const connect = Socket.prototype.connect;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
    const [first, second] = args.flat();
    const target = (typeof first === 'object' ? first : { port: first, host: second }) as Record<string, unknown>;
    if (target.path || target.host !== hostname || String(target.port) !== port) {
      refused.push(String(target.path ?? `${target.host}:${target.port}`));
      throw new Error(`The benchmark refuses a connection to ${refused.at(-1)}.`);
    }
    opened++;
    open.add(this);
    this.once('close', () => {
      open.delete(this);
      trafficOnClosed += trafficOn(this);
    });
    return Reflect.apply(connect, this, args);
  };

  return {
    refused,
    sockets: () => ({ opened, open: open.size }),
    traffic: () => [...open].reduce((sum, socket) => sum + trafficOn(socket), trafficOnClosed),
  };
}

export type Fence = ReturnType<typeof fence>;
