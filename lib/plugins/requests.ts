import type { ModelRequest } from '../core/index.ts';

/** The same request, with one more listener for the moment that it leaves. */
export const whenSent = (request: ModelRequest, listener: (sent: ModelRequest) => void): ModelRequest => ({
  ...request,
  onSend(sent) {
    request.onSend?.(sent);
    listener(sent);
  },
});
