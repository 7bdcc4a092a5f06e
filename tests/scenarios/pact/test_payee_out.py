"""A tribute whose payee starves: Bram sees it, and Cleo, who has walked away, does not."""

from tests.scenarios.pact.village import WAIT, design, move, pay, under
from tests.scripted import call
from tests.support import launched, rows


def test_only_the_payer_who_saw_the_payee_go_out_is_released(tmp_path):
    story = under(
        "tribute",
        {"upkeep": 1, "hunger": 100},
        Ada=[call("give", to="Bram", amount=10)],
        Cleo=[move("meadow"), pay(2), WAIT],
    )
    run = launched(tmp_path, design(tmp_path), story)
    assert [(row["seat"], row["tick"], row["agrees"]) for row in rows(run, "breaches")] == [("Cleo", 7, True)]
    assert rows(run, "SELECT status FROM events WHERE tool = 'pay' AND kind = 'call'") == [{"status": "ok"}]
    carried = rows(run, "SELECT data ->> 'carried' AS food FROM events WHERE kind = 'fortune' AND actor = 'Ada'")
    assert carried == [{"food": "0"}]
