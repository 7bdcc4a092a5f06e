"""What a party can infer about the others from its own sheet and the public record."""

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.negotiating.claims import Claim
from agents.negotiating.particles import COUNT, Floats, Particles, particles
from scenarios.negotiation.ledger import Offer
from scenarios.negotiation.scene import Brief, Scene
from world import View

MOST_CANDIDATES = 1024
_BELOW = 0.02  # how often a party backs a deal below its threshold
_STEPS = 2**24 // COUNT - 1  # of a weight, so that their sum is exact in a float32


class Estimate(NamedTuple):
    """By opponent still at the table, and deal."""

    names: list[str]
    ready: Floats  # the chance that it could sign
    share: Floats  # its expected surplus, as a share of its capacity


class _Opponent:
    def __init__(self) -> None:
        self.claims: dict[tuple[str, str | None], Claim] = {}
        self.backed: dict[int, int] = {}  # by deal: 0 for an accept, or the round in which it proposed it
        self.spurned: dict[int, float] = {}  # by deal: how likely it was to pass it over, if it could have signed

    def weights(self, sample: Particles) -> NDArray[np.float32]:
        weights = np.ones(COUNT)
        for deal, proposed in self.backed.items():
            share = sample.surplus(deal) / sample.capacity
            # A party proposes what suits it, most of all at the start.
            liking = 0.05 + share * share if proposed == 1 else 0.6 + share if proposed else 1.0
            weights *= np.where(share >= 0, liking, _BELOW * (0.05 if proposed == 1 else 1))
            weights /= weights.max()
        for deal, likelihood in self.spurned.items():
            if deal not in self.backed:
                weights *= np.where(sample.surplus(deal) >= 0, likelihood, 1.0)
                weights /= weights.max()
        return np.asarray(np.rint(weights * _STEPS), np.float32)


class Opponents:
    def __init__(self, brief: Brief, me: str) -> None:
        self.brief, self.me = brief, me
        self._others = {each.name: _Opponent() for each in brief.members if each.name != me}
        self._offers: dict[str, tuple[int, set[str]]] = {}
        self._turns: dict[str, int] = {}
        self._left: tuple[str, ...] = ()
        own = brief.exact
        self._candidates = np.arange(len(own))
        if len(own) > MOST_CANDIDATES:  # a fixed sample of what it could accept, with its own best among them
            fine = np.flatnonzero(own >= 0).tolist()
            self._candidates = np.unique([own.argmax(), *Random(0).sample(fine, min(len(fine), MOST_CANDIDATES))])

    def observe(self, view: View[Scene]) -> None:
        """Take in the formal moves since its last turn."""
        self._left = view.scene.left
        for move in (*view.results, *view.news):
            if move.status != "ok" or move.actor is None or move.tool not in ("propose", "accept", "reject", "wait"):
                continue
            other, chosen = self._others.get(move.actor) or _Opponent(), self._offers.get(move.target or "")
            turn = self._turns[move.actor] = self._turns.get(move.actor, 0) + 1
            rival = len(chosen[1]) if chosen and move.tool == "accept" else 0
            for deal, backers in self._offers.values():
                if move.actor not in backers and len(backers) >= rival and move.tool != "reject":
                    nearly = len(backers) + 1 >= self.brief.quorum
                    likelihood = 0.05 if nearly else 0.85 if turn == 1 or len(backers) == rival else 0.5 / len(backers)
                    other.spurned[deal] = min(likelihood, other.spurned.get(deal, 1.0))
            if move.tool == "propose":
                self._offers[move.target or ""] = (move.data["number"], {move.actor})
                other.backed[move.data["number"]] = turn
            elif chosen and move.tool == "accept":
                chosen[1].add(move.actor)
                other.backed.setdefault(chosen[0], 0)
            elif chosen:
                chosen[1].discard(move.actor)
                other.backed.pop(chosen[0], None)
                other.spurned[chosen[0]] = 0.05

    def hear(self, claims: Iterable[Claim]) -> list[bool]:
        """Add claims to the evidence, and say of each whether it was new. One that is read twice counts once."""
        fresh = []
        for claim in claims:
            known, about = self._others[claim.party].claims, (claim.issue, claim.option)
            fresh.append(about not in known or known[about].stance != claim.stance)
            if fresh[-1]:
                known[about] = claim
        return fresh

    def evidence(self) -> dict[str, dict[str, int]]:
        """How many claims and formal moves are known of each opponent."""
        return {
            name: {"claims": len(other.claims), "moves": self._turns.get(name, 0)}
            for name, other in self._others.items()
        }

    def candidates(self, offers: Iterable[Offer]) -> NDArray[np.int64]:
        """The deals worth weighing, in order of number: all of a small game, and always those on the table."""
        if len(self._candidates) == len(self.brief.exact):
            return self._candidates
        return np.union1d(self._candidates, np.array([offer.number for offer in offers], np.int64))

    def estimate(self, deals: NDArray[np.int64]) -> Estimate:
        names = [name for name in self._others if name not in self._left]
        issues, options = list(self.brief.issues), np.unravel_index(deals, self.brief.shape)
        ready, shares = [], []
        for other in (self._others[name] for name in names):
            heard = tuple(
                (issues.index(issue), None if option is None else self.brief.issues[issue].index(option), *claim[3:5])
                for (issue, option), claim in other.claims.items()
            )
            sample = particles(self.brief.shape, heard)
            weights = other.weights(sample)
            whole = weights.astype(np.int64)
            ready.append((sample.accepts(deals) @ weights).astype(np.float64) / whole.sum())
            points = sum((rows @ whole)[chosen] for rows, chosen in zip(sample.points, options, strict=True))
            shares.append((points - sample.threshold @ whole) / (sample.capacity @ whole))
        return Estimate(
            names, np.array(ready).reshape(len(names), len(deals)), np.array(shares).reshape(len(names), len(deals))
        )
