"""Users' text: its lines within limits, its numbers, and its names."""

import codecs
import re
import unicodedata
from pathlib import Path

from mrin.errors import InputError

MAX_FILE_BYTES = 32 * 2**20
MAX_LINE_LENGTH = 10_000


def read_lines(path: Path, *, max_bytes: int = MAX_FILE_BYTES) -> list[str]:
    """The lines of a UTF-8 text file, without their ends."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"the file is over the limit of {max_bytes / 2**20:g} MiB", path)
        lines = decode(path.read_bytes(), path).split("\n")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        number = next(number for number, text in enumerate(lines, 1) if len(text) > MAX_LINE_LENGTH)
        raise InputError(f"the line is over the limit of {MAX_LINE_LENGTH:,} characters", path, number)
    return lines


def decode(contents: bytes, path: Path) -> str:
    """The UTF-8 `contents` of the file at `path`, with every line's end as a line feed."""
    contents = contents.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removeprefix(codecs.BOM_UTF8)
    try:
        if not (zero := re.search(b"\0[^\0\n]", contents)):  # a crash leaves zeros too, but only at an end
            return contents.decode()
        fault = zero.start()
    except UnicodeDecodeError as error:
        fault = error.start
    raise InputError("this is not UTF-8 text; save the file as UTF-8", path, contents.count(b"\n", 0, fault) + 1)


def parse_number(text: str) -> float:
    """A number with a decimal point or comma and either minus sign. Raises ValueError."""
    return float(text.replace(",", ".").replace("−", "-"))


def fold(text: str) -> str:
    """Text as it is compared: letter case and the spelling of accents make no difference."""
    return unicodedata.normalize("NFC", text).casefold().strip()


def safe_name(text: str) -> str:
    """Text as an id or a file's name: all but letters, their marks, digits, `_` and an inner `-` becomes `_`."""
    characters = unicodedata.normalize("NFC", text)
    name = "".join(each if each == "-" or unicodedata.category(each)[0] in "LMN" else "_" for each in characters)
    return "_" + name[1:] if name.startswith("-") else name
