"""Which episodes of a large run get a page, by a fixed rule, and why."""

from collections.abc import Mapping, Sequence

from world.schema.perspective import Row

SMALL_RUN = 100  # up to this many episodes, all get a page
EXTREMES = 20
MOST_PAGES = 1200
RULE = (
    "Every failure comes first, then every episode without a deal, then those with placeholder turns, "
    "then the highest and lowest on {metric}."
)


def choose_pages(outcomes: Sequence[Row], metric: str, values: Mapping[str, float], most: int) -> dict[str, str]:
    ended = [row for row in outcomes if row["status"] != "pending"]
    chosen: dict[str, str] = {}
    for reason, wanted in (
        ("failed", lambda row: row["status"] == "failed"),
        ("no deal", lambda row: row.get("deal") is False),
        ("has placeholders", lambda row: bool(row["placeholders"])),
    ):
        for row in filter(wanted, ended):
            chosen.setdefault(row["episode"], reason)
    if len(ended) <= min(SMALL_RUN, most):
        return {row["episode"]: chosen.get(row["episode"], "small run") for row in ended}
    chosen = dict(list(chosen.items())[: max(most - EXTREMES, (most + 1) // 2)])
    ranked = sorted(
        (row["episode"] for row in ended if row["episode"] not in chosen), key=lambda each: values.get(each, 0)
    )
    for turn in range(min(EXTREMES, most - len(chosen), len(ranked))):
        chosen[ranked.pop(0 if turn % 2 else -1)] = f"{'lowest' if turn % 2 else 'highest'} on {metric}"
    return chosen
