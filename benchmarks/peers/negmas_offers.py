"""Five of NegMAS's Boulware negotiators make alternating offers. Arguments: a JSON list of games, rounds, repeats."""

import json
import sys
import time
from pathlib import Path

import negmas
from negmas.preferences import LinearAdditiveUtilityFunction
from negmas.sao import AspirationNegotiator, SAOMechanism


def negotiate(game, rounds):
    """The number of offers made."""
    issues = [negmas.make_issue(each["options"], each["name"]) for each in game["issues"]]
    session = SAOMechanism(issues=issues, n_steps=rounds)
    for party in game["parties"]:
        ufun = LinearAdditiveUtilityFunction(
            [dict(zip(issue.values, row, strict=True)) for issue, row in zip(issues, party["points"], strict=True)],
            weights=[1.0] * len(issues),
            issues=issues,
            reserved_value=party["threshold"],
        )
        session.add(AspirationNegotiator(name=party["name"], aspiration_type="boulware"), ufun=ufun)
    if (state := session.run()).has_error:
        raise SystemExit(f"A negotiation failed: {state.error_details}")
    return len(session.trace)


if __name__ == "__main__":
    games, rounds, repeats = json.loads(Path(sys.argv[1]).read_text()), int(sys.argv[2]), int(sys.argv[3])
    negotiate(games[0], rounds)
    start = time.process_time()
    offers = sum(negotiate(game, rounds) for game in games * repeats)
    print(json.dumps({"offers": offers, "seconds": time.process_time() - start, "version": negmas.__version__}))
