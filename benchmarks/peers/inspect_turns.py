"""Inspect AI, with one tool call each turn. Arguments: a folder for logs, the server's URL, samples, and turns."""

import json
import os
import sys
import time

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.solver import solver, use_tools
from inspect_ai.tool import tool


@tool
def gather():
    async def execute():
        """Gather food here."""
        return "You gathered 2 food."

    return execute


@solver
def take_turns(turns):
    async def solve(state, generate):
        for _ in range(turns):
            state = await generate(state, tool_calls="single")
        return state

    return solve


def milliseconds(folder, url, samples, turns):
    """Of CPU for each turn."""
    dataset = [Sample(input="Gather food.") for _ in range(samples)]
    task = inspect_ai.Task(dataset=dataset, solver=[use_tools(gather()), take_turns(turns)])
    model = get_model("anthropic/claude-haiku-5-5", base_url=url, api_key="no-key", streaming=False, memoize=False)
    start = time.process_time()
    (log,) = inspect_ai.eval(task, model=model, log_dir=folder, display="none", max_tokens=1024)
    seconds = time.process_time() - start
    if log.status != "success":
        raise SystemExit(f"The eval failed: {log.error}")
    results = [message for sample in log.samples for message in sample.messages if message.role == "tool"]
    if sum(not each.error for each in results) != samples * turns:
        raise SystemExit(f"Not all of the {samples * turns} calls were carried out.")
    return 1000 * seconds / (samples * turns)


if __name__ == "__main__":
    folder, url, samples, turns = sys.argv[1:]
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = folder  # its traces and sample buffers
    milliseconds(folder, url, 1, 2)
    found = milliseconds(folder, url, int(samples), int(turns))
    print(json.dumps({"milliseconds": found, "version": inspect_ai.__version__}))
