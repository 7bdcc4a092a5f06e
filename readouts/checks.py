"""Finding out, before any money is spent, that a design's analysis can be computed."""

import duckdb

from readouts.session import empty_session
from readouts.statistics.tables import check_plan
from world import BadInput
from world.schema.design import Effective, Resolved


def check_design(design: Resolved) -> None:
    plan = design.plan
    has_plan = plan.contrasts or plan.means or plan.gates or plan.analysis.strata
    if not has_plan and not design.readouts:
        return
    with empty_session(Effective(hash="", design=design)) as session:
        for readout in design.readouts:
            try:
                session.columns(readout.extends or readout.name)
            except (duckdb.Error, BadInput) as error:
                raise BadInput(f"plugins: the readout {readout.name} fails: {error}") from None
        if has_plan:
            check_plan(session)
