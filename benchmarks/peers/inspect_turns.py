"""Inspect AI's mock model calls one tool each turn. Arguments: a folder for logs, then SAMPLESxTURNS for each eval."""

import json
import os
import sys
import time

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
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


def replies():
    while True:
        output = ModelOutput.for_tool_call("mockllm/model", "gather", {})
        # Without usage the mock model counts tokens, which takes time and downloads a tokenizer.
        output.usage = ModelUsage(input_tokens=100, output_tokens=10, total_tokens=110)
        yield output


def rate(folder, samples, turns):
    """Turns a CPU second."""
    dataset = [Sample(input="Gather food.") for _ in range(samples)]
    task = inspect_ai.Task(dataset=dataset, solver=[use_tools(gather()), take_turns(turns)])
    model = get_model("mockllm/model", custom_outputs=replies(), memoize=False)
    start = time.process_time()
    (log,) = inspect_ai.eval(task, model=model, log_dir=folder, display="none")
    seconds = time.process_time() - start
    if log.status != "success":
        raise SystemExit(f"The eval failed: {log.error}")
    results = [message for sample in log.samples for message in sample.messages if message.role == "tool"]
    if sum(not each.error for each in results) != samples * turns:
        raise SystemExit(f"Not all of the {samples * turns} calls were carried out.")
    return samples * turns / seconds


if __name__ == "__main__":
    folder, *shapes = sys.argv[1:]
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = folder  # its traces and sample buffers
    rate(folder, 1, 2)
    rates = [rate(folder, *map(int, shape.split("x"))) for shape in shapes]
    print(json.dumps({"rates": rates, "version": inspect_ai.__version__}))
