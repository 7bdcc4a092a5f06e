"""A side question that waits for a person's answer."""

from collections.abc import Callable
from typing import Any

from agents.models.context import PersonQuestion
from probes.live.forms import answer_field
from probes.live.prompt import OpenPrompt
from world import Invalid
from world.schema.journal import Key
from world.words.wording import Wording


class OpenQuestion(OpenPrompt):
    def __init__(self, id: str, question: PersonQuestion, wording: Wording, record: Callable[[Key, Any], None]) -> None:
        super().__init__(id, question.key, question.deadline, record)
        form, choices = question.asked.form, question.asked.choices
        self._form, self._choices = form, tuple(map(wording.reword, choices)) if form.kind == "choice" else choices
        self.shown = {"id": id, "ask": wording.reword(form.ask), "field": answer_field(form, self._choices)}

    def forfeit(self, cause: str) -> None:
        self._settle({"answer": None, "cause": cause})

    def submit(self, written: Any) -> list[str]:
        """Take the answer, in the design's own spelling, or return its fault."""
        try:
            answer = self._form.read(written, self._choices).answer
        except Invalid as fault:
            return [str(fault)]
        self._settle({"answer": answer})
        return []
