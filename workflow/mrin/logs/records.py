"""The records of a live session, which hold what a Morai Maker log cannot.

Each line of a session's .jsonl file is one record. Its `type` is the `tag` of a class below, and it has the fields of
that class and of its base classes. Skip a line that is not valid JSON: a crash cut it off, and the page has sent the
action again. Teachers have their real ids here, although the page shows pseudonyms. A teacher that is one of the
session's own turns has that turn's number as `turn`.

The log beside the records only ever grows, and differs from the editor's own logs in these ways:

- An undo is logged as the opposite edits, so only the records distinguish it from a change of mind.
- A file that begins a new level is logged as `Grid Cleared` and an `Added` line for each object.
- `Clear Undone` follows the edits that restore a cleared level, and cancels everything since the last `Grid Cleared`.
- A line such as `Window at 12` precedes a turn whose window is not the one that the editor would have sent.
- An abandoned session has no `Study End`.
- Times are seconds since the session began, including any time for which the server was down. An action has the time
  at which it was made, however late it arrives, and is at least a millisecond later than the one before.

Format 2 has the same records as format 3, except for those of `--predict`. If `start` has no `format_version`, the
session is of format 1, which differs in these ways:

- It has only `start`, `turn`, `opened` and `kept` records, and `opened` means that an addition was selected.
- Each addition is a group of its own.
- The clock stood still while the server was down.
- If two turns have the same `number`, the later one counts.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mrin.game.definition import Game
from mrin.levels.level import Object
from mrin.logs.source import Source

CANDIDATES = 4  # of a question, of which one is the real turn

Index = Annotated[int, Meta(ge=0, lt=2**31)]
EditCause = Literal["paint", "erase", "file", "undo", "redo"]
# `rest` is the button "Delete the undecided", and `again` is "Try again".
DecisionCause = Literal["button", "key", "rest", "again", "erase", "file", "undo", "redo"]
# `next` is the automatic selection after a decision.
SelectionCause = Literal["list", "level", "key", "next", "undo", "redo"]


class Start(Struct, tag="start"):
    condition: Annotated[str, Meta(min_length=1)]
    run: str  # the agent's fingerprint
    simulated: bool  # the agent's training data
    date: str  # when the log's clock stood at 0
    mrin_version: str
    format_version: int = 1
    learns: bool = False  # whether the agent adapts to this session
    predicts: int = 0  # one in so many turns begins with a question; 0 for none
    placebo_of: str = "influence"  # the method that the condition `random` imitates
    game: Game | None = None  # without its art; None for Mario


class Resumed(Struct, tag="resumed"):
    """The records from here on have a later format than those before."""

    format_version: int
    mrin_version: str


class Receipt(Struct, kw_only=True, omit_defaults=True):
    """What the record of every action has. Format 1 has only `time`, and that only for `opened` and `kept`."""

    time: float | None = None  # on the log's clock
    sender: str | None = None  # the page, which has a new name at each load
    serial: int | None = None  # among that page's actions
    line: int | None = None  # of the log, at which `log` begins
    log: str = ""


class Addition(Struct):
    object: Object
    q: float
    teachers: dict[str, list[Source]]  # by method; only those of the session's condition
    support: dict[str, float] = {}  # by method: the total of all training instances' positive scores


class TurnRecord(Receipt, tag="turn"):
    number: int  # from 1, as the log's reader counts
    start: int  # of its window
    additions: list[Addition]
    groups: list[list[int]] = []  # the additions that are explained and decided as one; in format 1, each alone
    choice: int | None = None  # the candidate that the designer picked, if they were `Asked` about this turn

    def __post_init__(self) -> None:
        self.groups = self.groups or [[index] for index in range(len(self.additions))]
        if sorted(at for group in self.groups for at in group) != list(range(len(self.additions))):
            raise ValueError("this turn’s groups do not match its additions")


class Asked(Receipt, tag="asked"):
    """Before a turn, the designer was asked to pick it from some candidates."""

    number: int  # of the coming turn
    start: int
    candidates: list[list[Object]]  # in the order on the screen
    answer: Index  # the real one

    def __post_init__(self) -> None:
        if self.answer >= len(self.candidates):
            raise ValueError("this question’s answer is not among its candidates")


class Edited(Receipt, tag="edited"):
    by: EditCause


class Cleared(Receipt, tag="cleared"):
    pass


class Restored(Receipt, tag="restored"):
    """The last Clear was undone."""


class Finished(Receipt, tag="finished"):
    pass


class Shown(Receipt, tag="shown"):
    """A turn's additions came on the screen."""

    turn: int


class OfAddition(Receipt):
    turn: int
    addition: Index  # its place in the turn, from 0


class Selected(OfAddition, tag="selected"):
    by: SelectionCause


class Opened(OfAddition, tag="opened"):
    """At least half of a teacher's picture came into view. `addition` is the first of its group."""

    method: str | None = None
    rank: int | None = None  # of the teacher on show, from 0


class Closed(OfAddition, tag="closed"):
    """The explanation went out of view, or the tab was hidden."""


class Decided(OfAddition):
    by: DecisionCause | None = None


class Kept(Decided, tag="kept"):
    pass  # by Keep or Put back; a decision on a group has a record for each addition


class Deleted(Decided, tag="deleted"):
    pass


class Undecided(Decided, tag="undecided"):
    """A decision was undone."""


Looked = Shown | Selected | Opened | Closed
Decision = Kept | Deleted | Undecided
ActionRecord = TurnRecord | Asked | Edited | Cleared | Restored | Finished | Looked | Decision
Record = Start | Resumed | ActionRecord
