"""The one kind of error that is the user's to mend."""

from pathlib import Path


class InputError(ValueError):
    """A fault in a file, a setting or the machine. Commands print it without a traceback."""

    def __init__(self, message: str, path: Path | str | None = None, line: int | None = None) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(place + message)
