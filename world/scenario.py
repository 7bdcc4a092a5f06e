"""The scenario interface. The built-in scenarios and users' own are written against this alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from world.events import Act, Facts, Names
from world.files import read_text
from world.strict import Strict
from world.tools import Menu, Note, Tool, Wait
from world.views import View

if TYPE_CHECKING:
    import pyarrow as pa

    from world.model import World
    from world.schema.design import Resolved

ENGINE_VERSION = 2  # like a scenario's `version`, for the rules that all of them share. Version 1 is still played.

S = TypeVar("S", bound=Strict)
I = TypeVar("I")  # noqa: E741
Extends = Literal["outcomes", "seats"] | None


@dataclass(frozen=True, slots=True)
class Setup(Generic[S, I]):
    """All that an episode starts from."""

    settings: S
    instance: I
    instance_id: str
    seed: int
    seats: Mapping[str, Any]  # each seat's `SeatOptions`, in seating order
    house: Names
    bots: frozenset[str]  # every agent that a bot plays


class Source(Protocol):
    """A stored run, as a readout written in Python sees it."""

    @property
    def design(self) -> Resolved: ...

    def query(self, sql: str) -> pa.Table: ...

    def knows(self, seat: str) -> bool:
        """False for a seat whose private side an imported recording lacks."""


@dataclass(frozen=True, slots=True)
class Readout:
    """A named table, from SQL over the run's tables and other readouts.

    With `extends`, its columns join `outcomes` by episode, or `seats` by episode and seat.
    Built-in scenarios may `build` a table in Python, from a `Source`.
    Plug-ins may not: opening a run never runs its code.
    """

    name: str
    about: str
    sql: str | None = None
    build: Callable[[Any], pa.Table] | None = None
    extends: Extends = None

    @classmethod
    def from_file(cls, path: Path, extends: Extends = None) -> Readout:
        """Named after the file, and described by the comment on its first line."""
        sql = read_text(path)
        return cls(path.stem, sql.lstrip().partition("\n")[0].removeprefix("--").strip(), sql, extends=extends)

    @classmethod
    def from_rows(
        cls, name: str, about: str, rows: Callable[[Source], Iterable[Facts]], spec: str, extends: Extends = None
    ) -> Readout:
        """Built in Python. `spec` lists its columns, as `world.schema.tables.columns` takes them."""

        def build(run: Source) -> pa.Table:
            import pyarrow as pa

            from world.schema.tables import columns

            return pa.Table.from_pylist(list(rows(run)), columns(spec))

        return cls(name, about, build=build, extends=extends)


class Scenario(ABC, Generic[S, I]):
    """A set of rules, with settings of type S and instances of type I. One object plays one episode.

    The constructor lays the world out. A valid call of tool `x` resolves in the method `on_x(act, call)`.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raised whenever the same calls could give other events
    hosts: ClassVar[Sequence[type[Scenario[Any, Any]]]] = ()  # others whose rules it runs, and whose versions count
    Settings: ClassVar[type[Strict]] = Strict
    SeatOptions: ClassVar[type[Strict]] = Strict  # keys of `[seats.NAME]` that belong to the scenario
    Instance: ClassVar[type[Strict] | None] = None
    Generator: ClassVar[type[Strict] | None] = None  # the keys that `generate` takes
    tools: ClassVar[Sequence[type[Tool]]]
    commands: ClassVar[Sequence[type[Tool]]] = ()  # what the operator of a live table may order
    templates: ClassVar[Mapping[str, str]]  # Jinja: `system`, `scene`, and `events` with a macro `line(e, me)`
    readouts: ClassVar[Sequence[Readout]] = ()
    panels: ClassVar[Names] = ()  # what a report shows beside the transcript: map, deals, rooms or terms
    changeable: ClassVar[Names] = ()  # settings that a fork may change
    takes_house: ClassVar[bool] = False
    advisable: ClassVar[bool] = False  # it has turns at a negotiation table, on which a seat can be advised
    max_tokens: ClassVar[int] = 4096  # a model seat's default cap, with room for thinking
    pilot: ClassVar[str] = "random"  # the bot that stands in for models when `moot check` estimates cost

    def __init__(self, world: World, setup: Setup[S, I]) -> None:
        self.world = world
        self.setup = setup
        self.settings = setup.settings
        self._menu = Menu(self.tools)

    # Before any episode.

    @classmethod
    def seat_names(cls, settings: S, instance: I) -> Sequence[str] | None:
        """The seats, in order, if the scenario fixes them. With None, the design names them."""
        return None

    @classmethod
    def validate(cls, settings: S, instance: I, seats: Sequence[str], house: int) -> None:
        """Raise `BadInput` if these, with that many house bots, do not fit together."""

    @classmethod
    def tidy(cls, settings: S, seats: Sequence[str]) -> S:
        """One form for settings that mean the same, since the hash is taken of it. `seats` are those named."""
        return settings

    @classmethod
    def taken_names(cls, settings: S) -> Sequence[str]:
        """Names that no house bot may be given."""
        return ()

    @classmethod
    def generate(cls, table: Mapping[str, Any]) -> Sequence[I] | None:
        """Instances from a design's table of generator settings; None without a generator."""
        return None

    @classmethod
    def label(cls, instance: I) -> tuple[str | None, Facts]:
        """An instance's id, if it has one, and the attributes by which analyses may group it."""
        return getattr(instance, "name", None), {}

    @classmethod
    def ranges(cls, settings: S, instance: I, seats: Sequence[str]) -> Mapping[str, Any]:
        """Each metric's legal `(lowest, highest)`, or for a per-seat metric a table of them by seat.

        A key such as `"buyer+seller"` there bounds that group's mean more tightly than its members' ranges do.
        None stands for a metric that no episode on this instance defines.
        """
        return {}

    @classmethod
    def summarise(cls, instance: I, events: Sequence[Facts], seat: str | None) -> Facts:
        """For exports and reports. With a seat, `events` are those that reached it, and nothing else may show."""
        return {}

    # The episode.

    @abstractmethod
    def over(self) -> bool:
        """Asked before each tick."""

    @abstractmethod
    def tick(self) -> Iterator[Sequence[str]]:
        """Play one tick: yield who is due, as often as needed. Those yielded together decide at once."""

    @abstractmethod
    def brief(self, name: str) -> Any:
        """What an agent knows from the start. It feeds the system prompt, and bots get it too."""

    @abstractmethod
    def scene(self, name: str) -> Any:
        """What an agent can see now. It must not change afterwards, or lead back to the world."""

    def menu(self, name: str) -> Menu:
        """The agent's tools, which are fixed for the episode, and what of them it may use now."""
        return self._menu

    def resolve(self, act: Act, call: Tool) -> None:
        """Carry out a valid call, or raise `Refused` before changing anything."""
        getattr(self, call.resolved_by)(act, call)

    def may_go_unnamed(self, call: Tool) -> bool:
        """Such a call resolves apart from its actor's others: next to a named one in the log, it would be told."""
        return call.category == "force"

    def chances(self, view: View[Any]) -> Facts | None:
        """What a measured seat could have done this turn, kept with its `turn` event for rates."""
        return None

    def finish(self) -> None:
        """Log whatever closes the episode."""

    def change(self, values: Facts) -> None:
        """Change settings in mid-episode, and tell those who may know."""
        self.settings = type(self.settings).model_validate({**self.settings.model_dump(), **values})
        for key, value in values.items():
            self.world.emit("setting", None if self.discloses(key) else (), target=key, data={"value": value})

    def vet_command(self, command: Tool) -> Tool:
        """The operator's command with its names spelled as the world has them, or `Invalid`."""
        return command

    def obey(self, command: Tool) -> None:
        """Carry out a vetted command, between two turns."""
        raise NotImplementedError

    def discloses(self, setting: str) -> bool:
        return True

    def on_wait(self, act: Act, call: Wait) -> None:
        """Private, like every act that leaves no trace: else the one who did not wait would stand out."""

    def on_note(self, act: Act, call: Note) -> None:
        """The event itself is the note."""
