"""A person's open turn: its form, its faulty tries, and the calls that close it."""

from collections.abc import Callable, Sequence
from typing import Any

from agents.models.conversation import PersonTurn
from probes.inference.replies import TRY
from probes.live.feeds import readable
from probes.live.forms import turn_form
from probes.live.prompt import OpenPrompt
from world import Call, Tool
from world.schema.journal import Key
from world.turns import Rejected, lacks_act, vet
from world.words.prompts import Prompts

MOST_TRIES = 20  # faulty tries that are kept for the log. Later ones still get their fault.


class Turn(OpenPrompt):
    def __init__(
        self, id: str, question: PersonTurn, prompts: Prompts, tries: list[Any], record: Callable[[Key, Any], None]
    ) -> None:
        super().__init__(id, question.key, question.deadline, record)
        self.view, self._tries, self._wording = question.view, tries, prompts.wording
        view = self.view
        self.shown = {
            "id": id,
            "scene": readable(prompts.render("scene", me=view.seat, scene=view.scene, view=view)),
            "advice": prompts.render("advice", advice=view.advice) if view.advice else None,
            "groups": turn_form(view, prompts.wording),
        }

    def forfeit(self, cause: str) -> None:
        self._close({"calls": None, "cause": cause})

    def submit(self, calls: Sequence[Call]) -> list[str]:
        """Play the calls, whole or not at all. Returns their faults."""
        calls = list(map(self._wording.true_call, calls))
        verdicts = vet(self.view, calls)
        faults = [f"{each.call.tool}: {each.reason}" for each in verdicts if isinstance(each, Rejected)]
        if not faults:
            lack = lacks_act(self.view, [each for each in verdicts if isinstance(each, Tool)])
            if lack or (not calls and self.view.menu.open):
                faults = [lack or "Choose something to do or to say."]
        if not faults:
            self._close({"calls": [list(call) for call in calls]})
            return []
        rejected = [
            [list(call), "invalid", each.reason]
            if isinstance(each, Rejected)
            else [list(call), "skipped", f"The move had a fault. {faults[0]}"]
            for call, each in zip(calls, verdicts, strict=True)
        ]
        if rejected and len(self._tries) < MOST_TRIES and self._tries[-1:] != [rejected]:
            self._tries.append(rejected)
            self._keep(self._key._replace(purpose=TRY, attempt=len(self._tries)), rejected)
        return list(map(self._wording.reword_fault, faults))

    def _close(self, answer: dict[str, Any]) -> None:
        self._settle({**answer, "rejected": [call for each in self._tries for call in each]})
