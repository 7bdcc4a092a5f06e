"""The bot that measures a planner without a model."""

from agents.bots.base import Bot
from scenarios.negotiation.scene import Scene
from scenarios.negotiation.tools import Accept, Propose, Reject
from world import View, Wait
from world.turns import Calls


class Follower(Bot):
    """Plays its adviser's top pick."""

    name = "follower"
    plays = ("negotiation",)
    needs_advisor = True

    def decide(self, view: View[Scene]) -> Calls:
        advice = view.advice
        if advice and advice.vote:
            return [(Accept if advice.vote == "accept" else Reject)(offer=next(iter(view.scene.offers)))]
        if not advice or not advice.picks:
            return [Wait()]
        top = advice.picks[0]
        return [Accept(offer=top.offer) if top.offer else Propose(deal=top.deal)]
