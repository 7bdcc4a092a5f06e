"""The engine. These names are what a scenario is written with; none of them imports Mesa."""

from world.errors import BadInput, Invalid, Refused
from world.events import Act, Percept
from world.files import templates_in
from world.scenario import Readout, Scenario, Setup
from world.strict import Strict
from world.tools import Call, Menu, Note, Tool, Wait
from world.views import View
from world.witness import WitnessRule

__all__ = [
    "Act",
    "BadInput",
    "Call",
    "Invalid",
    "Menu",
    "Note",
    "Percept",
    "Readout",
    "Refused",
    "Scenario",
    "Setup",
    "Strict",
    "Tool",
    "View",
    "Wait",
    "WitnessRule",
    "templates_in",
]
