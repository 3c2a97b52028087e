"""Reading the records beside a log, for the server that goes on with them and for all that judge them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from mrin.errors import InputError
from mrin.files import check_stamp
from mrin.game.definition import Game
from mrin.levels.level import Object
from mrin.logs.records import Decided, Opened, Receipt, Record, Resumed, Start, TurnRecord
from mrin.text import MAX_FILE_BYTES

_DECODER = msgspec.json.Decoder(Record)


class Recording(NamedTuple):
    records: list[Record]  # in their order
    turns: dict[int, TurnRecord]  # by number. In format 1 one can stand twice, and the later counts.
    warnings: list[str]

    @property
    def start(self) -> Start | None:
        """None if the server died as the session began."""
        return next((each for each in self.records if isinstance(each, Start)), None)

    @property
    def format(self) -> int:
        """That in which the last records are written."""
        return max((each.format_version for each in self.records if isinstance(each, Start | Resumed)), default=1)

    def offered(self, record: Opened | Decided) -> Object:
        """The addition that a record is of."""
        return self.turns[record.turn].additions[record.addition].object


def records_path(log: Path) -> Path:
    return log.with_suffix(".jsonl")


def read_recording(log: Path) -> Recording:
    """Of any format so far. A line that is no JSON, as a crash leaves one, gets a warning. Other damage is an error."""
    path, recording = records_path(log), Recording([], {}, [])
    for number, line in _lines(path):
        try:
            if recording.warnings and not recording.records:  # no session goes on after its start was cut
                raise ValueError("no `start` record in UTF-8 JSON, on a line of its own, comes before this line")
            if (record := _parse(line)) is None:
                recording.warnings.append(f"{path.name}, line {number}: this is no whole record, and is left out")
                continue
            _check(record, recording)
        except ValueError as error:
            raise InputError(f"{error}; restore the file, or move the session out", path, number) from None
        if isinstance(record, Start | Resumed):
            check_stamp({"format_version": record.format_version}, path)
        elif isinstance(record, TurnRecord):
            recording.turns[record.number] = record
        recording.records.append(record)
    return recording


def read_start(log: Path) -> Start | None:
    """The first record alone, or None if it cannot be read."""
    try:
        return msgspec.json.decode(next(_lines(records_path(log)))[1], type=Start)
    except (StopIteration, InputError, msgspec.DecodeError):
        return None


def recorded_game(log: Path) -> Game | None:
    """The game of a session of `mrin serve`. It is None for Mario, and for any other log."""
    start = read_start(log) if records_path(log).is_file() else None
    return start.game if start else None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", path)
    with path.open(encoding="utf-8-sig", errors="replace") as file:  # a crash may cut a character in two
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def _parse(line: str) -> Record | None:
    """None for a record that is cut off. Its action was never confirmed, so the page has sent it again."""
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except msgspec.DecodeError:
        return None
    try:
        return _DECODER.decode(line)
    except msgspec.ValidationError as error:
        raise ValueError(f"this record is damaged ({error})") from None


def _check(record: Record, earlier: Recording) -> None:
    if isinstance(record, Start) == bool(earlier.records):
        raise ValueError("a second session starts here" if earlier.records else "no `start` record comes before this")
    if isinstance(record, Receipt) and record.time is None and not isinstance(record, TurnRecord):
        raise ValueError("this record lacks `time`")
    if isinstance(record, Opened | Decided):
        turn = earlier.turns.get(record.turn)
        if not turn or record.addition >= len(turn.additions):
            raise ValueError(f"no record before this one has addition {record.addition} of turn {record.turn}")
