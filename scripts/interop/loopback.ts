// Imported first by every third-party program here: it may connect to the scripted server and to nothing else.
import { Socket } from 'node:net';

const connect = Socket.prototype.connect;
Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
  const [options] = args.flat() as { host?: string; path?: string }[];
  if (!options?.path && options?.host !== '127.0.0.1') throw new Error(`Blocked a connection to ${options?.host}.`);
  return Reflect.apply(connect, this, args);
};
