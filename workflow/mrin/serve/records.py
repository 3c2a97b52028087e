"""What a Morai Maker log has no line for. A session keeps these beside its log, one to a line."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from mrin.explain.explanation import Source
from mrin.levels.level import Object

Condition = Literal["both", "influence", "mrin", "random", "nothing"]


class Addition(Struct):
    object: Object
    q: float
    teachers: dict[str, list[Source]]  # by method; only those of the session's condition


class Start(Struct, tag="start"):
    condition: Condition
    run: str  # the agent's fingerprint
    simulated: bool  # the agent's training data
    date: str
    mrin_version: str


class TurnRecord(Struct, tag="turn"):
    number: int  # from 1, as the log's reader counts
    start: int  # the window's first column
    additions: list[Addition]


class Opened(Struct, tag="opened"):
    """The designer was shown an addition's explanation."""

    turn: int
    addition: int  # its place in the turn, from 0
    time: float  # on the log's clock


class Kept(Opened, tag="kept"):
    """The designer pressed Keep."""


Record = Start | TurnRecord | Opened | Kept
_DECODER = msgspec.json.Decoder(Record)


def append_record(path: Path, record: Record) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(record) + b"\n")


def read_records(path: Path) -> list[Record]:
    records = []
    for line in path.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):  # cut off as it was written, so the page never saw it
            records.append(_DECODER.decode(line))
    return records


def turn_view(turn: TurnRecord) -> dict:
    """A turn as the page gets it, which is the same under every condition."""
    return {"number": turn.number, "start": turn.start, "additions": [each.object for each in turn.additions]}
