"""How the workflow was called, so that a command which mrin suggests works as it stands."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mrin.layout import MAIN, ROOT_FOLDER
from mrin.paths import SNAKEFILE


@dataclass(frozen=True)
class Invocation:
    typed_in: Path  # the folder
    directory: Path = field(default_factory=Path)  # from there
    run: str = ""
    options: Sequence[str] = ()  # those that choose the settings, the profiles and the Snakefile

    def rerun(self, *, every_run: bool = False) -> str:
        """The command for the default target, with the same folder and settings. `every_run` leaves out `--run`."""
        words = ["--directory", str(self.directory)] * (self.directory != Path())
        words += ["--run", self.run] * bool(self.run and not every_run)
        return shlex.join([*_program(self.typed_in), "run", *words, *self.options])

    def on(self, root: Path, run: str, *words: str) -> str:
        """A command, such as `explain ID`, for a finished `run` in the results `root`."""
        results = ["--results", str(self.directory / root)] * (self.directory / root != ROOT_FOLDER)
        return shlex.join([*_program(self.typed_in), *words, *results, *["--run", run] * (run != MAIN)])


def options_for(snakefile: Path | str, files: Sequence[Path | str], assignments: Sequence[str]) -> list[str]:
    """Those that give a run its settings."""
    given = {
        "--snakefile": [snakefile] * (Path(snakefile) != SNAKEFILE),
        "--configfile": files,
        "--config": assignments,
    }
    return [str(word) for option, values in given.items() if values for word in (option, *values)]


def _program(folder: Path) -> list[str]:
    """`make` does not put its environment on the path."""
    script = Path(sys.executable).with_name("mrin")
    if not script.exists():
        return [sys.executable, "-m", "mrin"]
    if (found := shutil.which("mrin")) and script.samefile(found):
        return ["mrin"]
    return [str(script.relative_to(folder) if folder in script.parents[1:] else script)]
