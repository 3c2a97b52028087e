"""A published run: which parts its folder holds, and what each was made from."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from mrin.errors import InputError
from mrin.files import read_json, write_json
from mrin.layout import MAIN, Results
from mrin.settings import Settings, checked_settings
from mrin.store.format_1 import format_1_parts
from mrin.store.parts import Part, files_of

MANIFEST = "provenance.json"
_SPARE = f".{MANIFEST}"  # so that deleting the manifest disowns no file


class Manifest(Struct, frozen=True):
    run: str = MAIN
    settings: dict[str, Any] = {}
    parts: list[Part] = []  # each after its inputs
    retiring: list[Part] = []  # until a publication is through, files of these may still be there


def read_manifest(folder: Path) -> Manifest:
    """An empty one where nothing has been published."""
    if (folder / MANIFEST).exists():
        return read_json(folder / MANIFEST, Manifest)
    if (folder / _SPARE).exists():
        spare = read_json(folder / _SPARE, Manifest)
        if any((folder / name).exists() for name in files_of([*spare.parts, *spare.retiring])):
            return spare
    parts = format_1_parts(folder)
    return Manifest(settings=parts[0].job.settings if parts else {}, parts=parts)


def parts_in(folder: Path) -> list[Part]:
    """Those that are published there. A folder of the user's own has none, whatever it holds."""
    with suppress(InputError):
        return read_manifest(folder).parts
    return []


def write_manifest(folder: Path, manifest: Manifest) -> None:
    for name in _SPARE, MANIFEST:
        write_json(folder / name, manifest)


def remove_manifest(folder: Path) -> None:
    for name in MANIFEST, _SPARE:
        (folder / name).unlink(missing_ok=True)


class Published(Results):
    """A run's folder. It hands out only files that its manifest lists, and only as they were written."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.manifest = read_manifest(root)
        self.used: dict[str, Part] = {}  # the parts whose files have been asked for
        self._parts = {name: part for part in self.manifest.parts for name in part.files}
        self._checked: set[str] = set()

    def path(self, name: str) -> Path:
        path, part = self.root / name, self._parts.get(name)
        if part is None:
            raise InputError(f"there is no finished run with {path}. Run `mrin run` (or `make`) first")
        if name not in self._checked and not part.files[name].matches(path):
            fault = "is not as mrin wrote it. Move or delete it, and" if path.exists() else "is missing. To restore it,"
            raise InputError(f"the file {fault} run `mrin run` (or `make`) again", path)
        self._checked.add(name)
        self.used[part.id] = part
        return path

    def has(self, name: Path) -> bool:
        return name.as_posix() in self._parts

    def behind(self, parts: Iterable[Part]) -> list[Part]:
        """Some of its parts and those that they were made from, each after its inputs."""
        found = {part.id for part in parts}
        for part in reversed(self.manifest.parts):
            found.update(part.job.inputs if part.id in found else ())
        return [part for part in self.manifest.parts if part.id in found]


def published_settings(results: Published) -> Settings:
    """Those that a run was made with. Where it has no record of them, they are this folder's config's."""
    if results.manifest.settings:
        return checked_settings(results.manifest.settings)
    from mrin.config.runs import load_runs  # slow to import, and seldom needed

    return load_runs()[0].settings
