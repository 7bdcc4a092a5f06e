"""Two model seats with fresh memory, so that each request repeats all that was said before."""

from tests.agents.seats import PAIR, model
from tests.standin import Reply

DESIGN = PAIR.partition("[seats.Ada]")[0]
# What a careless cut at line breaks, or a careless page, would spoil.
AWKWARD = 'C:\\new \\\\n "quoted"\n\n</script> \u2028 \U0001f54a'


def talkative(request):
    """Each statement begins with a mark that no other has. Only Ada makes notes, and nobody else sees them."""
    calls = [("say", {"text": f"mark-{request.digest[:12]} {AWKWARD} ".ljust(2000, "x")})]
    if "You are Ada" in request.system:
        calls.append(("note", {"text": "HUSH"}))
    return Reply([*calls, ("wait", {})])


def fresh_seats(server, api="anthropic", ticks=6):
    """Overrides for `DESIGN`."""
    settings = {"memory": "fresh", "price": {"input": 1, "output": 5}}
    return {"settings.ticks": ticks} | model(server, api, **settings) | model(server, api, "Bram", **settings)


def bodies_of(server, seat):
    return [each.body for each in server.requests if not each.preflight and f"You are {seat}" in each.system]
