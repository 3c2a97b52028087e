"""A published run: which parts its folder holds, and what each was made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from mrin.errors import InputError
from mrin.files import read_json, write_json
from mrin.layout import MAIN, NAMES, Results
from mrin.settings import Settings, checked_settings
from mrin.store.earlier import earlier_parts
from mrin.store.parts import Part

MANIFEST = "provenance.json"
BY_HAND = "by-hand"  # the step of results that no rule asked for


class Manifest(Struct, frozen=True):
    run: str = MAIN
    settings: dict[str, Any] = {}
    parts: list[Part] = []  # each after its inputs
    retiring: list[Part] = []  # until a publication is through, files of these may still be there


def read_manifest(folder: Path) -> Manifest:
    """An empty one where nothing has been published."""
    path = folder / MANIFEST
    return read_json(path, Manifest) if path.exists() else Manifest(parts=earlier_parts(folder))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / MANIFEST, manifest)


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
        if name not in self._checked and not part.files[name].are_in(path):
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
    if results.has(NAMES.settings()):  # of format 1
        return checked_settings(read_json(results.root / NAMES.settings(), dict[str, Any]))
    from mrin.config.runs import load_runs  # slow to import, and seldom needed

    return load_runs()[0].settings
