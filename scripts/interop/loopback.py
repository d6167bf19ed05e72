"""Imported first by every third-party program here: it may connect to the scripted server and to nothing else."""

import sys


def _guard(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        raise ConnectionError(f"Blocked a connection to {host}.")


sys.addaudithook(_guard)
