"""Which run folders, current or earlier, hold the agent that a session began with."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mrin.errors import InputError
from mrin.layout import NAMES, STORE, earlier_results, run_folders
from mrin.store.manifest import Published
from mrin.store.parts import files_of

_NEEDED = (NAMES.agent(), NAMES.tracking(), NAMES.method("influence"))  # to take turns and explain them
_ALSO_READ = (NAMES.training_set().as_posix(), "studies/")  # where a run has them


def results_around(folder: Path) -> Path:
    """The folder of results that a run's folder belongs to, which may be that folder itself."""
    folder = folder.resolve()
    roots = (parent for parent in reversed(folder.parents) if (parent / STORE).is_dir())
    return next((root for root in roots if folder in _folders(root)), folder)


class Holders:
    """The runs under `root` as they are now: the current ones, and then the earlier ones, latest first."""

    def __init__(self, root: Path) -> None:
        from mrin.agent.identity import stored_fingerprint  # this brings NumPy, which most callers never need

        self._runs: list[tuple[Published, str | None]] = []
        for folder in _folders(root):
            with suppress(InputError, OSError, KeyError):  # a damaged run is of no use to a session
                run = Published(folder)
                self._runs.append((run, stored_fingerprint(run.agent())))

    def of(self, fingerprint: str | None) -> Iterator[Path]:
        """The whole runs with that agent. None asks for those whose agent must be loaded to tell."""
        return (run.root for run, found in self._runs if found == fingerprint and _is_whole(run))


def _is_whole(run: Published) -> bool:
    further = (name for name in files_of(run.manifest.parts) if name.startswith(_ALSO_READ))
    try:
        for name in *(each.as_posix() for each in _NEEDED), *further:
            run.path(name)
    except (InputError, OSError):
        return False
    return True


def _folders(root: Path) -> list[Path]:
    return [folder for results in (root, *earlier_results(root)) for folder in run_folders(results)]
