"""Writing results whole or not at all, stamped with their format."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mrin import __version__
from mrin.errors import InputError

FORMAT_VERSION = 3

T = TypeVar("T")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file is on the disk, so that it outlives a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def stamp() -> dict[str, Any]:
    """What every stored file says of its origin."""
    return {"format_version": FORMAT_VERSION, "mrin_version": __version__}


def check_stamp(found: Mapping[str, Any], path: Path | str) -> None:
    """Refuse a file that mrin did not write, or that a later release wrote."""
    if "format_version" not in found:
        raise InputError("this is not a file of mrin's: it has no format version", path)
    if found["format_version"] > FORMAT_VERSION:
        raise InputError(f"format {found['format_version']} needs a newer mrin than {__version__}", path)


def write_json(path: Path, record: object, *, indent: int = 0) -> None:
    """Store a mapping or a record, stamped."""
    text = msgspec.json.encode(stamp() | msgspec.to_builtins(record))
    with atomic(path) as scratch:
        scratch.write_bytes((msgspec.json.format(text, indent=indent) if indent else text) + b"\n")


class _Stamp(msgspec.Struct):
    format_version: int | msgspec.UnsetType = msgspec.UNSET


def format_version(path: Path) -> int:
    """That of a file that `write_json` stored."""
    return int(read_json(path, _Stamp).format_version or 0)


def read_json(path: Path, kind: type[T], *, reshape: Callable[[dict[str, Any]], object] | None = None) -> T:
    """What `write_json` stored. Where the file is laid out otherwise than `kind`, `reshape` makes up for it."""
    text = path.read_bytes()
    try:
        check_stamp(msgspec.to_builtins(msgspec.json.decode(text, type=_Stamp)), path)
        if reshape:
            return msgspec.convert(reshape(msgspec.json.decode(text)), kind)
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise InputError(f"the file is damaged ({error}); delete it and run again", path) from None
