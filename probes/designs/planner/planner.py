"""An agent that asks a model for a plan, and then for the calls that carry it out."""

from moot import Agent, Call, Strict, Turn


class Planner(Agent):
    name = "planner"

    class Options(Strict):
        request: str  # what it says to get a plan
        plans: bool = True

    async def decide(self, turn: Turn) -> list[Call]:
        recent = [message for message, _calls in turn.earlier[-3:]]
        situation = "\n\n".join([*recent, turn.message])
        conversation = [situation]
        if self.options.plans:
            asking = f"{situation}\n\n{self.options.request}"
            plan = await turn.ask(asking)
            if plan.text.strip():
                conversation = [asking, plan.text, turn.message]
        return (await turn.ask(conversation, tools=True)).calls
