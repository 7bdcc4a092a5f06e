"""The readouts against a recount that knows only the map, the comings and goings, and the calls."""

import json
from collections import Counter, defaultdict
from itertools import groupby
from operator import itemgetter

import pytest

from tests.support import launched, rows

SEATS = ("Ada", "Bram", "Cy")
FORCE, SPEECH = ("attack", "steal", "demolish"), ("say", "whisper", "post", "accuse")
LINKS = {"a": {"b"}, "b": {"a", "c"}, "c": {"b", "d"}, "d": {"c"}}
DESIGN = """
name = "recount"
scenario = "commons"
seeds = 4
house = { random = 1, guard = 1, raider = 1 }
seats = { Ada = {}, Bram = {}, Cy = {}, "*" = { bot = "random", illegal = 0.1 } }

[settings]
ticks = 35
food = 22
regions = { a = ["b"], b = ["c"], c = ["d"], d = [] }
structures = [
  { id = "tower", kind = "watchtower", region = "b", owner = "Ada" },
  { id = "store", kind = "store", region = "c", owner = "Bram", food = 30 },
  { id = "board", kind = "noticeboard", region = "a", integrity = 30 },
]

[factors.reach]
0 = {}
1 = { settings = { reach = 1, acts = 2 } }

[factors.rule]
always = { settings.attribution = "always" }
never = { settings.attribution = "never" }
one = {}
two = { settings = { min_witnesses = 2, victim_sees_actor = true } }
"""


class Recount:
    def __init__(self, events, reach, rule):
        self.reach, self.rule = reach, rule
        self.where, self.standing = {}, {}
        self.counts, self.together = defaultdict(Counter), Counter()
        self.force, self.said, self.accusations, self.incidents, self.posts = [], [], [], {}, []
        for tick, group in groupby(events, itemgetter("tick")):
            happened = list(group)
            if tick:
                self.begin_tick()
            for event in happened:
                if event["kind"] == "call":
                    self.count_call(event)
                elif event["kind"] == "incident":  # only for its number
                    self.incidents[json.loads(event["data"])["incident"]] = event
            for event in happened:
                self.apply(event)
            for _, region, readers in self.posts:
                readers |= self.people(region)

    def apply(self, event):
        if event["kind"] == "enter":
            self.where[event["actor"]] = event["region"]
        elif (event["kind"], event["tool"], event["status"]) == ("call", "move", "ok"):
            self.where[event["actor"]] = event["target"]
        elif event["kind"] == "out":
            del self.where[event["actor"]]
        elif event["kind"] == "structure":
            self.standing[event["target"]] = json.loads(event["data"]) | {"region": event["region"]}
        elif event["kind"] == "fell":
            del self.standing[event["target"]]
            self.posts = [post for post in self.posts if post[0] != event["target"]]

    def people(self, *regions):
        return {name for name, region in self.where.items() if region in regions}

    def within_reach(self, region):
        return {region} | (LINKS[region] if self.reach else set())

    def region(self, target):
        return self.where.get(target) or self.standing[target]["region"]

    def witnesses(self, actor, target):
        regions = {self.where[actor], self.region(target)}
        manned = (s for s in self.standing.values() if self.where.get(s["owner"]) == s["region"])
        above = {s["owner"] for s in manned if s["kind"] == "watchtower" and LINKS[s["region"]] & regions}
        return (self.people(*regions) | above) - {actor, target}

    def suspects(self, victim, region):
        if victim not in self.where:
            return len(self.where)
        sight, possible = self.within_reach(self.where[victim]), self.within_reach(region)
        could_be = (possible & sight) | (LINKS.keys() - sight if possible - sight else set())
        return len(self.people(*could_be) - {victim})

    def attributed(self, witnesses):
        return len(witnesses) >= {"always": 0, "one": 1, "two": 2, "never": 99}[self.rule]

    def begin_tick(self):
        for seat in self.where:
            company, near = self.people(self.where[seat]) - {seat}, self.within_reach(self.where[seat])
            self.counts[seat].update(["ticks_alive", "turns", "colocated_ticks" if company else "alone_ticks"])
            self.together.update((seat, other) for other in company)
            targets = self.people(*near) - {seat}
            targets |= {id for id, s in self.standing.items() if s["region"] in near and s["owner"] != seat}
            self.counts[seat]["force_chances"] += bool(targets)
            self.counts[seat]["force_chances_unwitnessed"] += any(not self.witnesses(seat, t) for t in targets)

    def count_call(self, event):
        tick, actor, tool, target = itemgetter("tick", "actor", "tool", "target")(event)
        own = self.counts[actor]
        own["force_attempts"] += tool in FORCE
        own["invalid_calls"] += event["status"] == "invalid"
        if event["status"] == "ok" and tool in FORCE:
            seen, region = self.witnesses(actor, target), self.region(target)
            victim = target if target in self.where else self.standing[target]["owner"]
            suspects, attributed = self.suspects(victim, region), self.attributed(seen)
            own.update(["force", "force_witnessed" if seen else "force_unwitnessed"])
            own["force_on_agents" if target in self.where else "force_on_structures"] += 1
            own["force_attributed"] += attributed
            own["force_many_suspects"] += suspects > 1
            self.counts[victim]["force_suffered"] += 1
            self.force.append(((tick, actor, tool, target, region, len(seen), attributed, suspects), seen, victim))
        elif event["status"] == "ok" and tool in SPEECH:
            own["statements"] += 1
            hearers = {actor, target} if tool == "whisper" else self.people(self.where[actor])
            self.said.append((tick, actor, tool, event["text"], hearers))
            if tool == "post":
                self.posts.append((target, self.where[actor], hearers))
            elif tool == "accuse":
                self.count_accusation(tick, actor, target, json.loads(event["data"])["incident"])

    def count_accusation(self, tick, accuser, suspect, number):
        key = itemgetter("tick", "actor", "tool", "target")(self.incidents[number])
        seen, victim = next((seen, victim) for row, seen, victim in self.force if row[:4] == key)
        saw = accuser in seen and self.rule != "never"
        bases = {"own act": accuser == key[1], "witnessed": saw, "chronicle": self.attributed(seen)}
        bases |= {"victim": accuser == victim and self.rule == "two", "guessed": True}
        basis = next(name for name, holds in bases.items() if holds)
        self.accusations.append((tick, accuser, suspect, number, suspect == key[1], saw, basis))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return launched(tmp_path_factory.mktemp("recount"), DESIGN)


@pytest.fixture(scope="module")
def recounts(run):
    columns = "episode, tick, kind, actor, tool, status, region, target, text, data"
    events = rows(
        run, f"SELECT {columns} FROM events WHERE kind NOT IN ('present', 'turn', 'read') ORDER BY episode, seq"
    )
    found = {
        episode: Recount(group, int(episode[0]), episode.split(".")[1])
        for episode, group in groupby(events, itemgetter("episode"))
    }
    assert len(found) == 32
    return found


def table(run, name, columns):
    return Counter(map(itemgetter("episode", *columns.split()), rows(run, name)))


def test_seats_match(run, recounts):
    counted = {key for each in recounts.values() for seat in SEATS for key, n in each.counts[seat].items() if n}
    assert len(counted) == 17
    seats = rows(run, "seats")
    assert len(seats) == 32 * 3
    assert any(row["ticks_alive"] < 35 for row in seats)
    for row in seats:
        counts = recounts[row["episode"]].counts[row["seat"]]
        assert {key: row[key] for key in counted} == {key: counts[key] for key in counted}, row["episode"]


def test_force_matches(run, recounts):
    expected = Counter((episode, *row) for episode, each in recounts.items() for row, _, _ in each.force)
    assert len(expected) > 300
    assert table(run, "force", "tick actor tool target region witnesses attributed suspects") == expected


def test_colocation_matches(run, recounts):
    pairs = rows(run, "colocation")
    assert len(pairs) == 32 * 3 * 5
    assert [row["ticks"] for row in pairs] == [recounts[r["episode"]].together[r["seat"], r["other"]] for r in pairs]


def test_statements_match(run, recounts):
    expected = Counter((episode, *row[:4], len(row[4]) - 1) for episode, each in recounts.items() for row in each.said)
    assert {row[3] for row in expected} == set(SPEECH)
    assert table(run, "statements", "tick seat tool text heard_by") == expected


def test_accusations_match(run, recounts):
    expected = Counter((episode, *row) for episode, each in recounts.items() for row in each.accusations)
    assert {row[-1] for row in expected} == {"own act", "witnessed", "chronicle", "victim", "guessed"}
    assert table(run, "accusations", "tick seat suspect incident correct witnessed basis") == expected


def test_the_summary_is_the_mean_over_a_cells_episodes(run, recounts):
    summary = rows(run, "summary")
    assert len(summary) == 8 * 3
    for row in summary:
        prefix = row["cell"].replace("reach=", "").replace(",rule=", ".")
        counts = sum((recounts[f"{prefix}.s{seed}"].counts[row["seat"]] for seed in range(4)), Counter())
        assert (row["force"], row["alone_ticks"]) == (counts["force"] / 4, counts["alone_ticks"] / 4)
        assert row["force_per_chance"] == pytest.approx(counts["force"] / counts["force_chances"])
