"""Which run folders, current or earlier, hold the agent that a session began with."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mrin.agent.identity import stored_fingerprint
from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.layout import NAMES, STORE, earlier_results, run_folders


def results_around(folder: Path) -> Path:
    """The folder of results that a run's folder belongs to, which may be that folder itself."""
    folder = folder.resolve()
    roots = (parent for parent in reversed(folder.parents) if (parent / STORE).is_dir())
    return next((root for root in roots if folder in _folders(root)), folder)


class Holders:
    """The runs under `root` as they are now: the current ones, and then the earlier ones, latest first."""

    def __init__(self, root: Path) -> None:
        self._fingerprints: dict[Path, str | None] = {}
        for folder in _folders(root):
            with suppress(InputError, KeyError):  # it has no agent, or a damaged one
                self._fingerprints[folder] = stored_fingerprint(folder / NAMES.agent())

    def of(self, fingerprint: str | None) -> Iterator[Path]:
        """The whole runs with that agent. None asks for those whose agent must be loaded to tell."""
        return (folder for folder, found in self._fingerprints.items() if found == fingerprint and _is_whole(folder))


def _is_whole(folder: Path) -> bool:
    """Whether it has what turns and explanations need. Asking a published run for a path checks that file."""
    try:
        run = FinishedRun.open(folder)
        further = [NAMES.training_set(), *(NAMES.study(each.name) for each in run.settings.studies)]
        for name in NAMES.tracking(), NAMES.method("influence"), *filter(run.results.has, further):
            run.results.path(name.as_posix())
    except (InputError, OSError):
        return False
    return True


def _folders(root: Path) -> list[Path]:
    return [folder for results in (root, *earlier_results(root)) for folder in run_folders(results)]
