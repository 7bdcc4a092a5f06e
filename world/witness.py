"""The witness rule: who perceives an act, who learns its actor, and what the chronicle says."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import Field

from world.events import Act, Event, Facts, Names
from world.strict import Strict
from world.views import Place


class WitnessRule(Strict):
    """Settings of the rule. A scenario that uses it derives its own settings from this class."""

    attribution: Literal["always", "witnessed", "never"] = Field(
        "witnessed", description="When the chronicle and the victim learn who acted."
    )
    min_witnesses: int = Field(1, ge=1, description="Witnesses needed to name the actor under `witnessed`.")
    victim_sees_actor: bool = Field(False, description="The victim learns the actor whatever the attribution.")
    rule_disclosed: bool = Field(True, description="Seats are told the rule.")

    def names_actor(self, witnesses: int) -> bool:
        """Does the chronicle name the actor of an act with this many witnesses?"""
        if self.attribution == "witnessed":
            return witnesses >= self.min_witnesses
        return self.attribution == "always"

    def expose(self, event: Event, actor: str, witnesses: Names, victim: str | None = None) -> bool:
        """Give an event its audience, and say whether it is attributed in public."""
        attributed = self.names_actor(len(witnesses))
        audience = {actor, *witnesses}
        named = {actor} if self.attribution == "never" else set(audience)
        if victim is not None:
            audience.add(victim)
            if attributed or self.victim_sees_actor:
                named.add(victim)
        event.witnesses = witnesses
        event.audience = tuple(sorted(audience))
        event.named = None if attributed else tuple(sorted(named))
        return attributed


def witnesses(here: Place, there: Place, actor: str, aimed_at: str | None = None) -> Names:
    """Return who sees an act done from `here` into `there`, leaving out `actor` and the person `aimed_at`."""
    onlookers = {*here.people, *here.watchers, *there.people, *there.watchers}
    return tuple(sorted(onlookers - {actor, aimed_at}))


class Incident(NamedTuple):
    """An act that will enter the chronicle when the tick ends."""

    act: Act
    kind: str
    region: str
    target: str | None
    attributed: bool
    public: Facts  # what else the chronicle says
    hidden: Facts


def chronicle_entries(incidents: list[Incident], first_number: int) -> Iterator[Event]:
    """Number a tick's incidents by what is public about them, so that a number gives no actor away."""

    def public(incident: Incident) -> tuple[str, ...]:
        actor = incident.act.actor if incident.attributed else ""
        return (
            incident.region,
            incident.act.tool or "",
            incident.target or "",
            incident.kind,
            repr(incident.public),
            actor,
        )

    for number, incident in enumerate(sorted(incidents, key=public), first_number):
        act = incident.act
        yield Event(
            act.tick,
            "incident",
            act.actor,
            incident.region,
            audience=None,
            turn=act.turn,
            tool=act.tool,
            fallback=act.fallback,
            target=incident.target,
            data={"incident": number, "kind": incident.kind, "attributed": incident.attributed, **incident.public},
            named=act.named,
            witnesses=act.witnesses,
            hidden={"act": act.seq, **incident.hidden},
        )
