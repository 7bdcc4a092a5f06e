"""A mean's rows: one for each cell, reweighted if the plan states a mix."""

from collections.abc import Iterator

from readouts.statistics.bootstrap import Mask
from readouts.statistics.estimate import Stratum, estimate
from readouts.statistics.study import Study, label
from readouts.statistics.terms import Row, cells_where, check_weights, conditions, metric_columns, standing, tick_range
from world.schema.plan import Mean


def mean_rows(study: Study, mean: Mean, where: str, planned: bool) -> Iterator[Row]:
    measure, mix = study.measure_of(mean, where), _mix(study, mean, where)
    for cell in cells_where(study, mean.where, where):
        row = estimate(study, measure, [Stratum(weight, [(1, cell)], mask) for weight, mask in mix], mean.failed)
        yield (
            row
            | metric_columns(mean.metric, mean.seat, mean.per)
            | {
                "name": mean.name,
                "tick_range": tick_range(mean),
                "cell": study.cells[cell][1].name,
                "episodes": row["pairs"],
                "subset": conditions(mean.subset),
                "standardised_by": ", ".join(mean.standardise) + (f" within {mean.within}" if mean.within else "")
                or None,
                "standing": standing(study, planned and not mean.subset),
            }
        )


def _mix(study: Study, mean: Mean, where: str) -> list[tuple[float, Mask]]:
    """The stated mix within each value of `within`, and those by their observed shares."""
    kept = study.having(mean.subset, f"{where}.subset")
    mix = [(1.0, kept)]
    if mean.within:
        name, values = study.attribute(mean.within, f"{where}.within")
        parts = (kept & study.having({name: value}, where) for value in dict.fromkeys(values))
        mix = [(float(part.sum()), part) for part in parts]
    for written, weights in mean.standardise.items():
        name, values = study.attribute(written, f"{where}.standardise")
        shares = [(weight, study.having({name: value}, f"{where}.standardise")) for value, weight in weights.items()]
        present = [label(value) for value, keep in zip(values, kept, strict=True) if keep]
        check_weights(weights, present, f"{where}.standardise.{name}")
        mix = [(outer * inner, one & two) for outer, one in mix for inner, two in shares]
    return [(weight, mask) for weight, mask in mix if weight]
