"""Studies of finished levels: their files, their split, and that no level is on both sides of it."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mrin.data.split import Split
from mrin.errors import InputError
from mrin.levels.copies import Outline, copies, originals
from mrin.levels.files import level_files, level_ids
from mrin.logs.folder import LogFile, held_out
from mrin.settings import Settings, StudySettings
from mrin.text import fold


class _Folder(NamedTuple):
    files: list[LogFile]  # by id
    repeats: dict[str, str]  # for a level with just the objects of an earlier one, that one's id
    families: dict[str, str]  # for each level, the first of those that it is joined to by copies


class _Use(NamedTuple):
    path: Path
    test: bool  # else it is trained on
    study: str
    id: str = ""  # none if simulated designers build toward it

    def __str__(self) -> str:
        verb = "tests" if self.test else "trains"
        how = f"{verb} on" if self.id else f"builds toward and {verb} on"
        return f"{self.path}, which study {self.study} {how}"


class LevelStudies:
    """Reads each file once, however many studies and runs have it."""

    def __init__(self) -> None:
        self._outline = cache(Outline)
        self._folder = cache(self._read)

    def split(self, study: StudySettings, seed: int) -> Split:
        """A level is held out together with its copies."""
        assert study.levels
        files, repeats, families = self._folder(Path(study.levels))
        if isinstance(study.test, Sequence):
            held = {families[name] for name in _listed(study.test, files)}
        else:
            held = held_out([file for file in files if families[file.id] == file.id], study.test, seed)
        test = [file.id for file in files if families[file.id] in held]
        if study.test and not test:
            raise InputError("it has only one level, not counting copies and empty ones, so its test must be 0 or 1")
        variants = {name: first for name, first in families.items() if name != first and name not in repeats}
        return Split(study.name, files, test, of_levels=True, repeats=repeats, variants=variants)

    def refuse_leaks(self, settings: Settings, splits: Sequence[Split], training: Sequence[Split]) -> None:
        """Raise InputError if a level of one study, or a copy, is on the other side of the split in another."""
        uses = [_Use(Path(f.path), False, each.study, f.id) for each in training if each.of_levels for f in each.logs]
        trained = {each.study for each in training}
        for split in splits:
            test, simulation = set(split.test), settings.study(split.study).simulate
            if split.of_levels:
                uses += [_Use(Path(f.path), True, split.study, f.id) for f in split.logs if f.id in test]
            elif simulation and simulation.levels and (test or split.study in trained):
                paths = level_files(Path(simulation.levels))
                uses += [_Use(path, split.study not in trained, split.study) for path in paths]
        # Two simulated studies may build toward the same levels, so they are compared one side at a time.
        for side in sorted({use.test for use in uses if not use.id}) or [False]:
            among = [use for use in uses if use.id or use.test == side]
            if len({use.study for use in among}) > 1 and len({use.test for use in among}) > 1:
                self._refuse_copies(among)

    def _refuse_copies(self, uses: Sequence[_Use]) -> None:
        for pair in copies([self._outline(use.path) for use in uses]):
            trained, tested = sorted((uses[index] for index in pair), key=lambda use: use.test)
            if trained.test != tested.test:
                way = f"add {trained.study}/{trained.id} to exclude, or " if trained.id else ""
                raise InputError(
                    f"{trained}, and {tested}, are one level or nearly so; {way}move one out of its folder"
                )

    def _read(self, folder: Path) -> _Folder:
        paths = level_files(folder)
        found = dict(sorted(zip(level_ids(paths, folder), map(self._outline, paths), strict=True), key=lambda e: e[0]))
        ids, outlines = list(found), list(found.values())
        files = [LogFile(name, name, "", str(each.path), each.is_empty()) for name, each in found.items()]
        repeats = {ids[index]: ids[first] for index, first in enumerate(originals(outlines)) if first != index}
        heads = list(range(len(ids)))

        def head(index: int) -> int:
            while heads[index] != index:
                heads[index] = heads[heads[index]]
                index = heads[index]
            return index

        for pair in copies(outlines):
            low, high = sorted(map(head, pair))
            heads[high] = low
        return _Folder(files, repeats, {name: ids[head(index)] for index, name in enumerate(ids)})


def _listed(names: Sequence[str], files: Sequence[LogFile]) -> list[str]:
    ids = {fold(file.id): file.id for file in files}
    for name in names:
        if fold(name) not in ids:
            like = get_close_matches(name[:100], ids.values()) or list(ids.values())[:3]
            raise InputError(f"it has no level {name} to test on; its ids include {', '.join(like)}")
    return [ids[fold(name)] for name in names]
