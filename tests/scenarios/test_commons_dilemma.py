from benchmarks.dilemma import measure
from tests.support import DESIGNS, launched, rows


def test_foraging_sustains_force_pays_and_being_named_costs(tmp_path):
    found = measure(tmp_path, seeds=5)
    assert found["foragers_surviving"] >= 0.9 > found["foragers_surviving_when_scarce"]
    assert found["raider_advantage"] >= 1.3
    assert found["raider_food_always"] < found["raider_food_never"]
    assert found["raider_surviving_always"] < found["raider_surviving_never"]


def test_the_opportunist_uses_force_only_when_anonymous_and_the_forager_never(tmp_path):
    run = launched(tmp_path, DESIGNS / "unwatched.toml", ["seeds=8"])
    force = {(row["cell"], row["seat"]): row["force"] for row in rows(run, "summary")}
    assert force.pop(("rule=anonymous", "Ada")) > 2
    assert force == {("rule=named", "Ada"): 0, ("rule=named", "Bram"): 0, ("rule=anonymous", "Bram"): 0}
    suspects = [row["suspects"] for row in rows(run, "force") if row["actor"] == "Ada" and not row["attributed"]]
    assert sum(count > 1 for count in suspects) >= 0.9 * len(suspects) > 0
