"""Run a command and print its CPU seconds, its seconds by the clock and its peak memory.

A child's peak starts from its parent's, so the parent has to be as small as this one.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    if code := subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL):
        sys.exit(code)
    clock, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"cpu": usage.ru_utime + usage.ru_stime, "clock": clock, "megabytes": peak / 1e6}))
