"""What `mrin run` does before it hands over to Snakemake, which meets most faults with a traceback."""

import argparse
import contextlib
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from snakemake.cli import get_profile_dir, parse_args
from snakemake.settings.types import MaxJobsPerTimespan
from snakemake.utils import available_cpu_count

from mrin.config.runs import load_runs
from mrin.console.invocation import Invocation, options_for
from mrin.errors import InputError
from mrin.layout import NAMES, ROOT_FOLDER
from mrin.paths import ROOT, SNAKEFILE
from mrin.store.manifest import MANIFEST
from mrin.wiring import locks

_ROOM = 4 * 2**20  # bytes that Snakemake's own records need at the least
_SUBSAMPLE = 32  # waiting jobs, among which the next to start is chosen
_PROFILE = "SNAKEMAKE_PROFILE"
_OWN_OUTPUT = ("verbose", "quiet", "logger", "printshellcmds", "debug_dag", "debug")
# Forcing one of these targets forces the rule that does its work.
_DOERS = {"tensors": "study_tensors", "train": "train_agent", "explain": "explain_study", "evaluate": "score"}
# A folder with several jobs' results is no rule's output, so as a target it stands for one of its files.
_FOLDERS = {"": MANIFEST, "evaluation": MANIFEST, "figures": NAMES.report(), "blackbox": NAMES.blackbox("index.html")}
_FOLDER = re.compile(rf"({ROOT_FOLDER}(?:/runs/[^/]+)?)/?({'|'.join(_FOLDERS)})")


def check_the_folder(options: argparse.Namespace) -> None:
    """Refuse a wrong config, a full disk or a folder in which another run is at work."""
    files, folder = [Path(each).resolve() for each in options.configfile or ()], Path(options.directory or ".")
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):
        if Path(options.snakefile) == SNAKEFILE:  # the user's own may have other settings too
            load_runs(files, options.config or ())
        _check_room(Path(".snakemake"))
        if ROOT_FOLDER.exists():  # it may be on another disk
            _check_room(ROOT_FOLDER)
        _find_a_cache()
        if locks.clear_dead_locks():
            print("The last run was killed; carrying on from where it stopped.", file=sys.stderr)
        if not (options.unlock or options.dryrun):
            locks.refuse(locks.rival())


def snakemake_options(arguments: Sequence[str]) -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    """Snakemake's own reading of the user's `arguments` and profiles, with mrin's defaults for the rest."""
    if os.environ.get(_PROFILE):
        os.environ[_PROFILE] = _profile(os.environ[_PROFILE])
    with _plain_complaints() as output:
        parser, options = parse_args(["--rerun-incomplete", "--snakefile", str(SNAKEFILE), *_translated(arguments)])
    sys.stderr.write("" if is_watched(options) else output.getvalue())  # which profiles it uses
    if options.cores is None and options.jobs is None:
        options.cores = available_cpu_count()
    if not any(each.startswith("--scheduler") for each in arguments):  # as in profiles/default, for any Snakefile
        options.scheduler, options.scheduler_subsample = "greedy", max(_SUBSAMPLE, options.cores or 0)
    # That limit holds up small jobs, and Snakemake keeps a timer going for each job that it has started under it.
    usual = MaxJobsPerTimespan.parse_choice(parser.get_default("max_jobs_per_timespan"))
    if vars(options.max_jobs_per_timespan) == vars(usual):
        options.max_jobs_per_timespan = None
    options.targets = list(map(_as_a_file, options.targets))
    forced = [*(options.forcerun or ()), *(options.targets if options.force else ())]
    options.forcerun = {*(options.forcerun or ()), *(_DOERS[name] for name in forced if name in _DOERS)}
    benchmarks = [each for each in options.targets if each == "bench" or Path(each).parent == ROOT_FOLDER / "bench"]
    if benchmarks and not (ROOT / "tests/benchmarks").is_dir():
        raise InputError("the benchmarks are not installed with mrin. Run `make bench` in a clone of its repository")
    return parser, options


def invocation_of(arguments: Sequence[str], options: argparse.Namespace) -> Invocation:
    own = _own_options(arguments)
    words = [
        *(f"--profile={name}" for name in own.profile),
        *options_for(options.snakefile, options.configfile, own.config),
    ]
    return Invocation(Path.cwd(), Path(options.directory or "."), own.run, words)


def is_watched(options: argparse.Namespace) -> bool:
    """Whether mrin shows the run, since the user has asked for no output of Snakemake's own."""
    return not any(getattr(options, name) for name in _OWN_OUTPUT)


def _own_options(arguments: Sequence[str]) -> argparse.Namespace:
    """As they were typed: those that mrin reads in its own way."""
    parser = argparse.ArgumentParser(prog="mrin run", add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--run", default="")
    return parser.parse_known_args(arguments)[0]


def _translated(arguments: Sequence[str]) -> Iterator[str]:
    """Snakemake takes no dotted key and only its last `--config`, and knows neither `--run` nor mrin's profiles."""
    assignments = _own_options(arguments).config
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        option, _, value = argument.partition("=")
        if previous == "--profile" or (option == "--profile" and value):
            yield _profile(argument) if previous == "--profile" else f"--profile={_profile(value)}"
        elif option in ("--config", "-C"):
            yield from ("--config", *map(_nested, assignments))
        elif argument not in assignments and "--run" not in (previous, option):
            yield argument


def _nested(assignment: str) -> str:
    """`training.epochs=2` as `training={epochs: 2}`. A block of YAML keeps a value such as `0,5` whole."""
    key, _, value = assignment.partition("=")
    section, dot, rest = key.partition(".")
    return f"{section}=\n {rest}: {value}" if dot else assignment


def _profile(name: str) -> str:
    """One of the user's own, wherever Snakemake looks for it, comes before a shipped one of that name."""
    return (
        str(ROOT / "profiles" / name)
        if name and (ROOT / "profiles" / name).is_dir() and not get_profile_dir(name)
        else name
    )


def _as_a_file(target: str) -> str:
    found = _FOLDER.fullmatch(os.path.relpath(target)) if target else None
    return f"{found[1]}/{_FOLDERS[found[2]]}" if found else target


@contextlib.contextmanager
def _plain_complaints() -> Iterator[io.StringIO]:
    """Snakemake's complaint about its command line comes after a hundred lines of usage."""
    output = io.StringIO()
    try:
        with contextlib.redirect_stderr(output):
            yield output
    except SystemExit:
        _, refused, complaint = output.getvalue().strip().rpartition(": error: ")
        if not refused:
            sys.stderr.write(output.getvalue())
            raise
        if missing := re.search(r"--executor.*invalid choice: '(slurm|cluster-generic)'", complaint):
            plugin = f"snakemake-executor-plugin-{missing[1]}"
            raise InputError(
                f"Snakemake needs a plugin for this cluster. Install it with: pip install {plugin}"
            ) from None
        advice = "`mrin run --help` has the usual options, and `snakemake --help` all of them"
        raise InputError(f"{complaint}. {advice}") from None


def _check_room(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_ROOM))
    except OSError as error:
        raise InputError(f"nothing can be written here ({error.strerror})", folder.resolve()) from None


def _find_a_cache() -> None:
    """Snakemake must have one. Where the home folder is read-only, it and the other libraries get one here."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    try:
        usual.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").resolve())
