"""All that the page can do to a session. Each action has a number, so it counts once however often it is sent."""

from math import inf
from typing import Annotated, Literal

from msgspec import Meta, Struct

from mrin.levels.level import Object
from mrin.logs.records import DecisionCause, EditCause, Index, SelectionCause


class Numbered(Struct, tag=str.lower, kw_only=True):
    sender: Annotated[str, Meta(max_length=40)]  # one load of the page
    serial: Index  # rises with each of that sender's actions
    age: Annotated[float, Meta(ge=0)] = 0.0  # seconds from the action to its sending
    made: float | None = None  # the server's `time.time()` at the action, as far as the page knows that clock

    def time(self, arrived: float) -> float:
        """When it was made. Its age alone makes it too late by however long the request had to wait."""
        return min(arrived - self.age, inf if self.made is None else self.made)


class Stroke(Numbered, tag="edit"):
    """Or the objects of a file."""

    by: EditCause
    remove: list[Object] = []
    add: list[Object] = []  # after the removals


class Clear(Numbered):
    pass


class Restore(Numbered):
    """The undo of a Clear."""

    add: list[Object]  # all that it took


class EndTurn(Numbered):
    pass


class Predict(Numbered):
    """The answer to a question, after which the agent takes its turn."""

    turn: Index
    choice: Index


class Finish(Numbered):
    pass


class Show(Numbered):
    turn: Index


class OnAddition(Numbered):
    turn: Index
    addition: Index


class Select(OnAddition):
    by: SelectionCause


class Open(OnAddition):
    answer: Index  # its place among those that the page was given, since a study's page knows no method
    rank: Index


class Close(OnAddition):
    pass


class Decide(OnAddition):
    fate: Literal["kept", "deleted", "undecided"]
    by: DecisionCause


PageAction = Stroke | Clear | Restore | EndTurn | Predict | Finish | Show | Select | Open | Close | Decide
