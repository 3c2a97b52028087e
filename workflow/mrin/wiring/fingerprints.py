"""Digests of what a step depends on. As a rule's params, they rerun it exactly when that changes."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mrin.errors import InputError
from mrin.paths import PACKAGE, RESOURCES
from mrin.text import MAX_FILE_BYTES

_IMPORT = re.compile(r"^ *from mrin\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_RESOURCE = re.compile(r'RESOURCES / "([^"]+)"')
# Settings reach a step as values, and the layout only says where files lie.
_IGNORED = {PACKAGE / "settings.py", PACKAGE / "layout.py", Path(__file__).resolve()}


@cache
def code_digest(*commands: str) -> str:
    """Of some commands' modules, all of mrin that they import, and the files that those read."""
    found: set[Path] = set()
    waiting = [PACKAGE / "cli" / f"{command}.py" for command in commands]
    while waiting:
        path = waiting.pop()
        if path not in found and path not in _IGNORED:
            found.add(path)
            waiting += _needs(path)
    return files_digest(sorted(found, key=lambda path: (path.name, path.parent.name)))


def files_digest(paths: Iterable[Path]) -> str:
    """Of some files' contents, in order. Their dates and places make no difference."""
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            raise InputError("there is no such file", path)
        with path.open("rb") as file:  # a file past the limit is refused by its reader, so do not wait for it here
            digest.update(hashlib.sha256(file.read(min(path.stat().st_size, MAX_FILE_BYTES + 1))).digest())
    return digest.hexdigest()[:20]


@cache
def _needs(path: Path) -> list[Path]:
    if path.suffix != ".py":
        return []
    source = path.read_text(encoding="utf-8")
    needs = [RESOURCES / name for name in _RESOURCE.findall(source)]
    needs += [file for folder in ("static", "templates") for file in (path.parent / folder).glob("*.*")]
    for module, names in _IMPORT.findall(source):
        base = PACKAGE.joinpath(*module.split("."))
        candidates = [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
        needs += filter(Path.is_file, candidates)
    return needs
