"""A pact in force. Nothing enforces it: it only notices breaches."""

from collections import Counter
from collections.abc import Collection, Sequence

from scenarios.pact.charter import Term
from scenarios.pact.duties import Duty
from world import Names


class InForce:
    def __init__(self, terms: Sequence[tuple[str, Term]] = (), bound: Names = (), since: int = 0) -> None:
        self.terms, self.bound, self.since = terms, bound, since
        self._tally: Counter[tuple[str, int, int | None]] = Counter()  # by party, term and period

    def duties(self, name: str, tick: int, in_play: Collection[str]) -> tuple[Duty, ...]:
        found = []
        for number, (issue, term) in enumerate(self.terms if name in self.bound else (), 1):
            if term.kind != "tribute" or (name in (term.payers or ()) and term.payee != name and term.payee in in_play):
                due = term.every and tick + (self.since - 1 - tick) % term.every
                found.append(Duty(number, issue, term, self._tally[name, number, due], due))
        return tuple(found)

    def count(self, name: str, duty: Duty, amount: int) -> None:
        self._tally[name, duty.number, duty.due] += amount
