"""NegMAS finds a game file's frontier and Nash point. The clock leaves out its import, and a warm-up on two issues."""

import json
import sys
import time
from pathlib import Path

import negmas
from negmas.preferences import LinearAdditiveUtilityFunction, nash_points, pareto_frontier


def analyse(game, count):
    issues = [negmas.make_issue(each["options"], each["name"]) for each in game["issues"][:count]]
    ufuns = [
        LinearAdditiveUtilityFunction(
            [dict(zip(issue.values, row, strict=True)) for issue, row in zip(issues, party["points"], strict=False)],
            weights=[1.0] * count,
            issues=issues,
            reserved_value=party["threshold"] if count == len(game["issues"]) else 0.0,
        )
        for party in game["parties"]
    ]
    frontier, _ = pareto_frontier(ufuns, issues=issues, sort_by_welfare=False)
    # Given the ranges, it need not search the outcomes for them.
    ranges = [(sum(map(min, each["points"])), sum(map(max, each["points"]))) for each in game["parties"]]
    nash = nash_points(ufuns, frontier, ranges=ranges, issues=issues)
    return {"frontier": len(frontier), "nash": [list(map(float, point)) for point, _ in nash]}


if __name__ == "__main__":
    game = json.loads(Path(sys.argv[1]).read_text())
    analyse(game, 2)
    start = time.process_time()
    found = analyse(game, len(game["issues"]))
    end = time.process_time()
    print(json.dumps({**found, "seconds": end - start, "process_seconds": end, "version": negmas.__version__}))
