"""A level file from a designer's own machine, made to fit the editor's grid."""

from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from mrin.errors import InputError
from mrin.levels.files import read_level
from mrin.levels.level import Level


def uploaded_level(name: str, content: bytes) -> dict:
    """The objects that fit, and how many lie beyond the grid. Only the ending of `name` is used."""
    suffix = PurePath(name).suffix
    with TemporaryDirectory() as folder:
        path = Path(folder, "level" + (suffix if suffix[1:].isalnum() and len(suffix) < 9 else ""))
        path.write_bytes(content)
        try:
            whole = read_level(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    level = Level(whole)
    return {"objects": list(level), "beyond": len(whole) - len(level)}
