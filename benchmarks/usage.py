"""Run a command and print its CPU seconds and peak memory.

A child's peak starts from its parent's, so the parent has to be as small as this one.
"""

import json
import resource
import subprocess
import sys

if __name__ == "__main__":
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": usage.ru_utime + usage.ru_stime, "peak MB": peak / 1e6}))
