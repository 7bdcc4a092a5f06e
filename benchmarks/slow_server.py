"""The tests' stand-in, with a latency in seconds. Prints its URL; when its input ends, its peak of calls in flight."""

import sys
from importlib import import_module

if __name__ == "__main__":
    standin = import_module("tests.standin")  # not typed
    with standin.StandIn(lambda _: standin.Reply([("gather", {})]), latency=float(sys.argv[1]), keep=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()
    print(server.peak)
