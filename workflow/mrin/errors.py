"""The one kind of error that is the user's to mend."""

import errno
from pathlib import Path


class InputError(ValueError):
    """A fault in a file, a setting or the machine. Commands print it without a traceback."""

    def __init__(self, message: str, path: Path | str | None = None, line: int | None = None) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(place + message)


def user_message(error: InputError | OSError) -> str:
    """What to tell the user in place of a traceback."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full; free some space and run again"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
