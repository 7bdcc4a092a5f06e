"""Which episodes of a large run get a page, by a fixed rule, and why."""

from collections.abc import Mapping, Sequence

from world.schema.perspective import Row

SMALL_RUN = 100  # up to this many episodes, all get a page
EXTREMES = 20
MOST_PAGES = 1200
RULE = (
    "Failures come first, then episodes without a deal, then the highest and lowest on {metric}, "
    "then those with placeholder turns."
)


def choose_pages(outcomes: Sequence[Row], metric: str, values: Mapping[str, float], most: int) -> dict[str, str]:
    """By episode, the reason. It is empty in a run so small that none is needed."""
    ended = [row for row in outcomes if row["status"] != "pending"]
    if len(ended) <= min(SMALL_RUN, most):
        return {row["episode"]: "" for row in ended}
    chosen = {row["episode"]: "failed" for row in ended if row["status"] == "failed"}
    chosen |= {row["episode"]: "no deal" for row in ended if row["status"] == "done" and row.get("deal") is False}
    rest = [row for row in ended if row["episode"] not in chosen]
    ranked = sorted((row["episode"] for row in rest if row["episode"] in values), key=values.__getitem__)
    for turn in range(min(EXTREMES, len(ranked))):
        chosen[ranked.pop(0 if turn % 2 else -1)] = f"{'lowest' if turn % 2 else 'highest'} on {metric}"
    for row in rest:
        if row["placeholders"]:
            chosen.setdefault(row["episode"], "has placeholders")
    return dict(list(chosen.items())[:most])
