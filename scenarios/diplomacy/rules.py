"""The procedure of the talks. Side rooms are regions, and who hears or learns what is the witness rule's to say."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.diplomacy import debrief, figures
from scenarios.diplomacy import tools as calls
from scenarios.diplomacy.coalitions import Coalitions
from scenarios.diplomacy.proposals import Proposals
from scenarios.diplomacy.scene import Brief, Member, Scene, Stage
from scenarios.diplomacy.settings import Procedure
from scenarios.diplomacy.talks import Talks
from world import Act, BadInput, Invalid, Menu, Note, Scenario, Setup, Tool, View, Wait, WitnessRule, templates_in
from world.errors import choose
from world.events import Facts
from world.tools import pick

if TYPE_CHECKING:
    from world.model import World

PLENARY, SIDE_ROOM = "plenary", "side room"
Due = Iterator[Sequence[str]]


def _order(settings: Procedure, seats: Sequence[str]) -> list[str]:
    order = [choose(name, seats, "seat", "settings.order") for name in settings.order or seats]
    if sorted(order) != sorted(seats):
        raise BadInput(f"settings.order: must name each of {', '.join(seats)} once.")
    start = order.index(choose(settings.opener, seats, "seat", "settings.opener")) if settings.opener else 0
    return order[start:] + order[:start]


class Diplomacy(Scenario[Procedure, Talks]):
    name = "diplomacy"
    Settings = Procedure
    Instance = Talks
    tools = calls.TOOLS
    commands = (calls.Convene,)
    templates = templates_in(Path(__file__).parent)
    readouts = figures.READOUTS
    changeable = ("rounds", "word_budget", "caucus_rounds", "mirroring")
    pilot = "delegate"

    def __init__(self, world: World, setup: Setup[Procedure, Talks]) -> None:
        super().__init__(world, setup)
        rules, seats, self.talks = setup.settings, list(setup.seats), setup.instance
        self._order = _order(rules, seats)
        self._chair = rules.chair and choose(rules.chair, seats, "seat", "settings.chair")
        self._go_between = self._mediator(rules, self.talks)
        self._homes = {name: f"room of {name}" if self._go_between else PLENARY for name in seats}
        world.lay_out({SIDE_ROOM: [], **{home: [SIDE_ROOM] for home in self._homes.values()}})
        for name, home in self._homes.items():
            world.enter(name, home)
        self._named = WitnessRule(attribution="always")
        self._in_plenary = WitnessRule(attribution="never") if rules.style == "chatham_house" else self._named
        self._hidden_order = world.generator("speaking order")
        self._proposals, self._coalitions = Proposals(self.talks), Coalitions(world)
        self._heard: dict[str, list[frozenset[str]]] = {name: [] for name in seats}
        self._said: dict[str, list[frozenset[str]]] = {name: [] for name in seats}
        self._called: list[list[str]] = []  # caucuses that are about to meet, each with its host first
        self._silenced: set[str] = set()
        self._spoken: list[str] = []  # in this round's plenary
        self._replies: list[str] = []
        self._stage: Stage = "plenary"
        self._ended = False

    @staticmethod
    def _mediator(settings: Procedure, talks: Talks) -> str | None:
        """The one who goes between the parties of a shuttle."""
        mediators = [each.name for each in talks.delegations if each.mediator]
        if settings.style == "shuttle" and len(mediators) != 1:
            raise BadInput(
                f"settings.style: a shuttle needs exactly one delegation with mediator = true, not {len(mediators)}."
            )
        return mediators[0] if settings.style == "shuttle" else None

    @classmethod
    def seat_names(cls, settings: Procedure, instance: Talks) -> Sequence[str]:
        return [each.name for each in instance.delegations]

    @classmethod
    def validate(cls, settings: Procedure, instance: Talks, seats: Sequence[str], house: int) -> None:
        _order(settings, seats)
        go_between = cls._mediator(settings, instance)
        if settings.chair:
            choose(settings.chair, seats, "seat", "settings.chair")
        for index, planned in enumerate(settings.convene):
            try:
                _members(planned.members, seats, go_between)
            except Invalid as fault:
                raise BadInput(f"settings.convene[{index}]: {fault}") from None

    @classmethod
    def ranges(cls, settings: Procedure, instance: Talks, seats: Sequence[str]) -> Mapping[str, Any]:
        return figures.ranges(settings, instance)

    @classmethod
    def summarise(cls, instance: Talks, events: Sequence[Facts], seat: str | None) -> Facts:
        return debrief.summary(instance, events, seat)

    # Who is due.

    def over(self) -> bool:
        return self._ended or self.world.tick >= self.settings.rounds

    def finish(self) -> None:
        self._adjourn("time")

    def tick(self) -> Due:
        rules, order, seats = self.settings, self._order, list(self.setup.seats)
        if rules.style == "chatham_house":
            order = self._hidden_order.sample(order, len(order))
        elif rules.rotate:
            start = (self.world.tick - 1) % len(order)
            order = order[start:] + order[:start]
        self._called += [_members(each.members, seats, None) for each in rules.convene if each.round == self.world.tick]
        self._spoken, self._replies = [], []
        yield from self._caucuses()
        for name in order:
            if not self._go_between:
                yield from self._turn(name, "plenary")
            elif name != self._go_between and name in self.world.in_play and not self._ended:
                self._go([self._go_between], self._homes[name])
                yield from self._turn(self._go_between, "meeting")
                yield from self._turn(name, "meeting")
                self._go([self._go_between], None)
            yield from self._caucuses()
        for name in list(self._replies):
            yield from self._turn(name, "reply")

    def _turn(self, name: str, stage: Stage) -> Due:
        if name in self.world.in_play and not self._ended:
            self._stage, silenced = stage, name in self._silenced
            yield (name,)
            if stage in ("plenary", "meeting"):
                self._spoken.append(name)
                self._silenced -= {name} if silenced else set()

    def _caucuses(self) -> Due:
        """A caucus happens within the round, so it does not move the public clock."""
        while self._called and not self._ended:
            members = [name for name in self._called.pop(0) if name in self.world.in_play]
            if len(members) < 2:
                continue
            outsiders, facts = (
                [name for name in self.world.in_play if name not in members],
                {"members": sorted(members)},
            )
            self._go(members, SIDE_ROOM)
            self.world.emit("caucus", members, region=SIDE_ROOM, data=facts)
            for name in members * self.settings.caucus_rounds:
                yield from self._turn(name, "caucus")
            self.world.emit("caucus_over", members, region=SIDE_ROOM)
            self._go(members, None)
            if self.settings.outsiders_learn != "nothing" and outsiders:
                self.world.emit("caucus_met", outsiders, data=facts)
                if self.settings.outsiders_learn == "report":
                    yield from self._turn(members[0], "report")

    def _go(self, names: Sequence[str], room: str | None) -> None:
        for name in names:
            if name in self.world.in_play:
                self.world.move(name, room or self._homes[name])
                self.world.emit("enter", actor=name, region=room or self._homes[name])

    # Views.

    def brief(self, name: str) -> Brief:
        talks, rules = self.talks, self.settings
        order = [] if rules.style == "chatham_house" else self._order
        public = rules.model_copy(update={"convene": [], "order": order, "opener": None, "chair": self._chair})
        members = [Member(each.name, each.title, each.mediator, each.needed) for each in talks.delegations]
        return Brief(talks.setting, talks.issues, members, self._proposals.quorum, public, talks.delegation(name))

    def _muted(self, name: str) -> str | None:
        if self._stage not in ("plenary", "meeting", "reply"):
            return None
        whip = self._coalitions.whip_of(name)
        return (
            "The chair has silenced you for this turn."
            if name in self._silenced
            else whip and f"{whip} speaks for you."
        )

    def scene(self, name: str) -> Scene:
        world = self.world
        others = tuple(each for each in world.in_play if each != name)
        return Scene(
            self.brief(name),
            world.tick,
            self._stage,
            world.space.people(world.region_of(name)),
            others if self._go_between in (None, name) else (self._go_between or "",),
            others,
            self._muted(name),
            self._proposals.known_to(name),
            self._coalitions.known_to(name),
            self._coalitions.used_by(name),
            tuple(self._heard[name]),
            tuple(self._said[name][-2:]),
        )

    def menu(self, name: str) -> Menu:
        rules, coalitions, formal = (
            self.settings,
            self._coalitions.known_to(name),
            self._stage in ("plenary", "meeting"),
        )
        is_party, is_member = not self.talks.delegation(name).mediator, any(name in each.members for each in coalitions)
        allying = rules.coalitions and self._stage not in ("report", "reply")
        # For each tool: does this seat have it at all, and may it use it now?
        tools: dict[type[Tool], tuple[bool, bool]] = {
            calls.Accept: (is_party, formal and bool(self._proposals.known_to(name))),
            calls.Caucus: (rules.seats_call_caucuses, formal),
            calls.FormCoalition: (rules.coalitions, allying),
            calls.JoinCoalition: (rules.coalitions, allying and any(name in each.invited for each in coalitions)),
            calls.LeaveCoalition: (rules.coalitions, allying and is_member),
            calls.SetPosition: (rules.coalitions, allying and is_member),
            Note: (True, True),
            calls.Say: (True, not self._muted(name)),
            calls.Silence: (name == self._chair, formal),
            Wait: (True, True),
            calls.Walk: (True, formal),
        }
        owned = [tool for tool, (has, _) in tools.items() if has]
        return Menu(owned, only=[tool for tool in owned if tools[tool][1]], statements=1)

    # Calls.

    def _hear(self, act: Act) -> None:
        self.world.overhear(act, self._in_plenary if self._stage == "plenary" else self._named)

    def on_say(self, act: Act, call: calls.Say) -> None:
        speaker = act.actor
        if call.objection(View(speaker, act.tick, 0, self._menu, self.scene(speaker), (), (), ())):
            act.hidden = {"mirrored": True}
        self._hear(act)
        room = act.audience or ()
        facts = {"kind": call.kind, "terms": call.terms, "with": room if act.region != PLENARY else None}
        facts["as"] = self._stage if self._stage in ("report", "reply") else None
        act.data = {key: value for key, value in facts.items() if value}
        for name in room:
            (self._said if name == speaker else self._heard)[name].append(calls.words(call.text))
        if self.settings.right_of_reply and self._stage == "plenary":
            named = (name for name in self._spoken if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", call.text, re.I))
            self._replies += [name for name in named if name not in self._replies]
        if call.tables:
            self._table(act, call)

    def _table(self, act: Act, call: calls.Say) -> None:
        """In a shuttle a party's proposal stays with the mediator, and the mediator's is carried to all."""
        private, everyone = self._go_between not in (None, act.actor), tuple(self.world.in_play)
        act.target = self._proposals.table(act, call.terms, act.audience or () if private else everyone, private)
        elsewhere = [name for name in everyone if name not in (act.audience or ())]
        if elsewhere and not private:
            # Its words go along only when there are no terms to stand for it.
            text = None if call.terms else call.text
            self.world.emit(
                "carried", elsewhere, actor=act.actor, target=act.target, text=text, data={"terms": call.terms}
            )
        self._back(act, act.target)

    def on_accept(self, act: Act, call: calls.Accept) -> None:
        self._hear(act)
        self._back(act, call.target)

    def _back(self, act: Act, id: str) -> None:
        carried = None if self._ended else self._proposals.back(id, act)
        if carried:
            self._ended = True
            text = None if self._go_between and carried.terms else carried.act.text
            facts, backers = {"terms": carried.terms}, {"backers": sorted(carried.backing)}
            self.world.emit("agreement", self.world.in_play, target=id, text=text, data=facts, hidden=backers)

    def on_walk(self, act: Act, call: calls.Walk) -> None:
        self.world.confide(act, *self.world.in_play)
        self._coalitions.remove(act.actor)
        self._proposals.withdraw(act.actor)
        if act.actor == self._go_between or not self._proposals.carries(set(self.world.in_play) - {act.actor}):
            self._adjourn("walk")
        self.world.retire(act.actor, "walked away")

    def _adjourn(self, reason: str) -> None:
        if not self._ended:
            self._ended = True
            self.world.emit("no_agreement", self.world.in_play, reason=reason)

    def on_caucus(self, act: Act, call: calls.Caucus) -> None:
        self.world.confide(act, *call.members)
        self._called.append([act.actor, *call.members])

    def on_silence(self, act: Act, call: calls.Silence) -> None:
        self.world.confide(act, call.target, *self.world.space.people(act.region))
        self._silenced.add(call.target)

    def on_form_coalition(self, act: Act, call: calls.FormCoalition) -> None:
        self._coalitions.form(act, call)

    def on_join_coalition(self, act: Act, call: calls.JoinCoalition) -> None:
        self._coalitions.join(act, call.target)

    def on_leave_coalition(self, act: Act, call: calls.LeaveCoalition) -> None:
        self._coalitions.leave(act, call.target)

    def on_set_position(self, act: Act, call: calls.SetPosition) -> None:
        self._coalitions.set_position(act, call.target, call.text)

    def vet_command(self, command: Tool) -> Tool:
        assert isinstance(command, calls.Convene)
        return calls.Convene(members=_members(command.members, list(self.world.in_play), self._go_between))

    def obey(self, command: Tool) -> None:
        assert isinstance(command, calls.Convene)
        self._called.append(command.members)


def _members(written: Sequence[str], seats: Sequence[str], go_between: str | None) -> list[str]:
    members = list(dict.fromkeys(pick("members", name, seats) for name in written))
    if len(members) < 2 or (go_between and (len(members) > 2 or go_between not in members)):
        raise Invalid("A caucus needs two delegations or more; in a shuttle, the mediator and one party.")
    return members
