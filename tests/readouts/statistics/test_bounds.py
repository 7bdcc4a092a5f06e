"""Failure bounds, against sums made here from the episodes' own rows and the documented formulas."""

import itertools
from statistics import fmean

import pytest

from tests.readouts.statistics.runs import GRID, one, spoilt
from tests.support import DESIGNS, rows

# Buyer, seller, instance, seed. M003 has no zone. One pair fails on both sides, and one is failed and pending.
FAILED = ["late.early.M002.s0", "steady.late.M003.s1", "late.late.M004.s0", "steady.late.M004.s0"]
FAILED += ["late.early.M001.s0", "late.early.M005.s1"]
PENDING = ["steady.early.M005.s1", "late.late.M006.s0"]
METRICS = {
    "buyer_gain": lambda buyer, seller: buyer,
    "gain_gap": lambda buyer, seller: buyer - seller,
    "seller": lambda buyer, seller: seller,
    "both": lambda buyer, seller: (buyer + seller) / 2,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return spoilt(tmp_path_factory.mktemp("bounds"), GRID, failed=FAILED, pending=PENDING)


@pytest.fixture(scope="module")
def outcomes(run):
    return {row["episode"]: row for row in rows(run, "outcomes")}


def legal_gains(instance):
    buyer, seller = instance["buyer"], instance["seller"]
    yield 0, 0
    for price, *extras in itertools.product(range(80, 181, 5), (0, 1), (0, 1), (0, 1)):
        value, cost = (each["base"] + sum(itertools.compress(each["marginals"], extras)) for each in (buyer, seller))
        yield value - price - buyer["outside_option"], price - cost - seller["outside_option"]


def worked_out(run, outcomes, metric, strata, fill):
    """`fill(sign, legal values)` is a failure's value, or None to leave its pair out."""
    means = []
    for arms in strata:
        sums = []
        for instance, seed in itertools.product(run.effective.design.instances, (0, 1)):
            terms = []
            for sign, cell in arms:
                row = outcomes[f"{cell}.{instance.id}.s{seed}"]
                value = metric(row["buyer_gain"], row["seller_gain"]) if row["status"] == "done" else None
                if row["status"] == "failed":
                    value = fill(sign, [metric(*each) for each in legal_gains(instance.data)])
                terms.append(None if value is None else sign * value)
            if None not in terms:
                sums.append(sum(terms))
        means.append(fmean(sums))
    return fmean(means)


READINGS = {
    "estimate": lambda sign, legal: None,
    "adverse": lambda sign, legal: min(legal) if sign > 0 else max(legal),
    "favourable": lambda sign, legal: max(legal) if sign > 0 else min(legal),
}
MAIN = [[(1, f"late.{seller}"), (-1, f"steady.{seller}")] for seller in ("early", "late")]
CROSSED = [[(1, "late.early"), (-1, "steady.early"), (-1, "late.late"), (1, "steady.late")]]


@pytest.mark.parametrize(
    ("keys", "metric", "strata"),
    [
        ({}, "buyer_gain", MAIN),
        ({"metric": "gain_gap"}, "gain_gap", MAIN),
        ({"metric": "gain", "seat": "seller"}, "seller", MAIN),
        ({"metric": "gain", "seat": "@all"}, "both", MAIN),
        ({"metric": "gain", "seat": ["seller", "Buyer", "buyer"]}, "both", MAIN),
        ({"where": {"seller": "late"}}, "buyer_gain", MAIN[1:]),
        ({"versus": {"factor": "seller", "first": "early", "second": "late"}}, "buyer_gain", CROSSED),
    ],
)
def test_estimate_and_bounds_match_a_separate_reckoning(run, outcomes, keys, metric, strata):
    row = one(run, **keys)
    expected = {name: worked_out(run, outcomes, METRICS[metric], strata, fill) for name, fill in READINGS.items()}
    assert {name: row[name] for name in READINGS} == pytest.approx(expected)
    assert row["adverse"] < row["favourable"]
    assert row["bounds_change_sign"] == (len({(each > 0) - (each < 0) for each in expected.values()}) > 1)


def test_failed_and_pending_pairs_are_left_out_and_counted_apart(run):
    row = one(run)
    assert [row[key] for key in ("pairs", "failed", "pending", "undefined")] == [42, 4, 2, 0]


def test_failed_zero_scores_failures_but_not_pending_episodes_and_keeps_the_bounds(run, outcomes):
    row, default = one(run, failed=0), one(run)
    assert row["estimate"] == pytest.approx(worked_out(run, outcomes, METRICS["buyer_gain"], MAIN, lambda *_: 0))
    assert [row[key] for key in ("pairs", "failed", "pending", "undefined")] == [46, 4, 2, 0]
    assert (row["adverse"], row["favourable"]) == (default["adverse"], default["favourable"])


def test_a_metric_without_a_range_has_no_bounds_and_undefined_pairs_are_counted(run, outcomes):
    row = one(run, metric="price", where={"seller": "late"})
    pairs = [
        (each, outcomes["steady" + name.removeprefix("late")])
        for name, each in outcomes.items()
        if name.startswith("late.late")
    ]
    done = [(a["price"], b["price"]) for a, b in pairs if a["status"] == b["status"] == "done"]
    gaps = [a - b for a, b in done if a and b]
    assert (row["estimate"], row["pairs"]) == (pytest.approx(fmean(gaps)), len(gaps))
    assert row["undefined"] == len(done) - len(gaps) > 0
    assert (row["adverse"], row["favourable"], row["bounds_change_sign"]) == (None, None, None)
    assert "no legal range" in row["warning"]


def test_a_failure_where_the_metric_is_undefined_anyway_does_not_cost_the_bounds(run):
    row = one(run, metric="joint_gain_share", where={"seller": "early"})
    assert row["adverse"] < row["estimate"] < row["favourable"]


def test_a_rates_failures_get_every_chance_and_a_groups_get_its_members_range(tmp_path):
    text = (DESIGNS / "unwatched.toml").read_text()
    run = spoilt(tmp_path, text, {"seeds": 4, "settings.ticks": 12}, failed=["anonymous.s0", "named.s1"])
    seats = {(each["rule"], each["seed"], each["seat"]): each for each in rows(run, "seats")}

    def total(column, rule, seeds, names=("Ada",)):
        return sum(seats[rule, seed, name][column] for seed in seeds for name in names) / len(names)

    def rate(rule, seeds, force=0, chances=0):
        return (total("force", rule, seeds) + force) / (total("force_chances", rule, seeds) + chances)

    keys = {"metric": "force", "factor": "rule", "first": "anonymous", "second": "named"}
    row = one(run, **keys, seat="Ada", per="force_chances")
    assert row["estimate"] == pytest.approx(rate("anonymous", (2, 3)) - rate("named", (2, 3)))
    assert row["adverse"] == pytest.approx(rate("anonymous", (1, 2, 3), 0, 12) - rate("named", (0, 2, 3), 12, 12))
    assert row["favourable"] == pytest.approx(rate("anonymous", (1, 2, 3), 12, 12) - rate("named", (0, 2, 3), 0, 12))
    both = ("Ada", "Bram")
    known = total("force", "anonymous", (1, 2, 3), both) - total("force", "named", (0, 2, 3), both)
    row = one(run, **keys, seat="@all")
    assert (row["adverse"], row["favourable"]) == pytest.approx(((known - 12) / 4, (known + 12) / 4))


def test_a_failure_where_the_metric_cannot_exist_is_neither_scored_nor_left_unbounded(tmp_path):
    keys = {"metric": "joint_gain_share", "failed": 0}
    whole = one(spoilt(tmp_path / "whole", GRID), **keys)
    both = one(spoilt(tmp_path / "both", GRID, failed=["late.early.M003.s0", "steady.early.M003.s0"]), **keys)
    assert both == whole
    assert both["undefined"] and both["adverse"] is not None
