"""The estimator on arrays of known make: against scipy, and by simulation."""

import numpy as np
import pytest
from scipy import stats

from probes import load_design
from readouts.session import empty_session
from readouts.statistics.bootstrap import Draws
from readouts.statistics.estimate import Stratum, estimate
from readouts.statistics.study import Measure, Study
from tests.support import DESIGNS
from world.schema.design import Effective
from world.schema.plan import Analysis


def study_of(per_category, seeds, **analysis):
    """Two cells, every episode done."""
    sets = {"instances.per_category": per_category, "seeds": seeds}
    design = load_design(DESIGNS / "bargaining-bots.toml", sets).resolved
    plan = design.plan.model_copy(update={"analysis": Analysis(**analysis)})
    with empty_session(Effective(hash="", design=design.model_copy(update={"plan": plan}))) as session:
        study = Study({"": session})
    study.done, study.failed = np.ones(study.shape, bool), np.zeros(study.shape, bool)
    study.placeholders = np.zeros(study.shape)
    return study


def difference(study, value, per=None):
    unknown = np.full(study.shape, np.nan)
    stratum = Stratum(1, [(1, 0), (-1, 1)], np.ones(study.shape[1], bool))
    return estimate(study, Measure(value, per, unknown, unknown, unknown, np.zeros(study.shape, bool)), [stratum], None)


def agrees(row, samples, statistic, **options):
    found = stats.bootstrap(samples, statistic, n_resamples=20_000, method="percentile", rng=5, **options)
    low, high = found.confidence_interval
    return (row["low"], row["high"]) == pytest.approx((low, high), abs=0.025 * (high - low))


@pytest.mark.parametrize("confidence", [0.95, 0.8])
def test_intervals_agree_with_scipy_on_whole_clusters(confidence):
    study, rng = study_of(20, 3, confidence=confidence), np.random.default_rng(1)
    value = rng.normal(size=study.shape) + rng.exponential(3, (2, 60, 1))
    row, pairs = difference(study, value), value[0] - value[1]
    assert (row["estimate"], row["pairs"], row["clusters"]) == (pytest.approx(pairs.mean()), 180, 60)
    assert agrees(row, (pairs.mean(axis=1),), np.mean, confidence_level=confidence)
    assert not agrees(row, (pairs.ravel(),), np.mean, confidence_level=confidence)


def test_with_the_same_generator_the_interval_is_scipys_exactly():
    study = study_of(20, 1, seed=7)
    value = np.random.default_rng(2).normal(size=study.shape)
    row, rng = difference(study, value), np.random.Generator(np.random.PCG64(7))
    found = stats.bootstrap(((value[0] - value[1])[:, 0],), np.mean, n_resamples=10_000, method="percentile", rng=rng)
    assert (row["low"], row["high"]) == pytest.approx(tuple(found.confidence_interval), abs=1e-12)


def test_a_rate_is_a_ratio_of_sums_taken_anew_in_each_draw():
    study, rng = study_of(20, 1), np.random.default_rng(3)
    chances = rng.integers(0, 30, study.shape)
    acts = rng.binomial(chances, chances / 40)

    def rates(a, b, c, d, axis=-1):
        return a.sum(axis) / b.sum(axis) - c.sum(axis) / d.sum(axis)

    samples = [each[cell, :, 0] for cell in (0, 1) for each in (acts, chances)]
    row = difference(study, acts * 1.0, chances * 1.0)
    assert row["estimate"] == pytest.approx(rates(*samples))
    assert agrees(row, samples, rates, paired=True)


def test_stratified_intervals_agree_with_scipy_on_separate_samples():
    study = study_of(20, 1, strata="category")
    categories = np.array([each.attributes["category"] for each in study.instances])
    value = np.random.default_rng(4).normal(size=study.shape)
    value[0, categories == "tradeoffs"] += 20
    samples = [(value[0] - value[1])[categories == each, 0] for each in sorted(set(categories))]
    assert agrees(difference(study, value), samples, lambda *each, axis: np.concatenate(each, axis).mean(axis))


def test_every_draw_keeps_each_stratums_size():
    strata = ["a"] * 3 + ["b"] * 7
    counts = Draws(strata, Analysis(draws=200)).totals(np.eye(10))
    assert {(each[:3].sum(), each[3:].sum()) for each in counts} == {(3, 7)}
    assert len({tuple(each) for each in counts}) > 150


@pytest.mark.parametrize("kind", ["mean", "rate"])
def test_95_percent_intervals_cover_a_known_effect_92_to_97_percent_of_the_time(kind):
    study, rng, covered = study_of(20, 3, draws=1000), np.random.default_rng(0), 0
    for _ in range(1000):
        # The effect varies by instance, so the three seeds of an instance are far from independent.
        if kind == "mean":
            value, effect = rng.normal(size=study.shape) + rng.normal(0, 5, (1, 60, 1)), 2
            value[0] += rng.normal(effect, 3, (60, 1))
            row = difference(study, value)
        else:
            chances, effect = rng.integers(1, 30, study.shape), 0.5 - 0.25
            acts = rng.binomial(chances, [rng.beta(2, 2, (60, 1)), rng.beta(1, 3, (60, 1))])
            row = difference(study, acts * 1.0, chances * 1.0)
        covered += row["low"] <= effect <= row["high"]
    print(f"coverage of a {kind}: {covered / 10}%")
    assert 920 <= covered <= 970


def test_few_clusters_and_no_variation_are_warned_of_and_one_cluster_gives_no_interval():
    study = study_of(2, 1)
    value = np.random.default_rng(5).normal(size=study.shape)
    assert difference(study, value)["warning"].startswith("only 6 clusters")
    assert "no variation" in difference(study, np.array([value[0] * 0 + 0.3, value[0] * 0]))["warning"]
    value[0, 1:] = np.nan
    row = difference(study, value)
    assert (row["estimate"], row["low"], row["high"]) == (value[0, 0, 0] - value[1, 0, 0], None, None)
    assert (row["undefined"], row["warning"]) == (5, "one cluster gives no interval")
