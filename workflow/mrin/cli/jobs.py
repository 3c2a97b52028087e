"""Turns a step into a command, which either does a rule's job or works by hand on a run."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import update_wrapper
from pathlib import Path
from typing import Any

import click
import msgspec

from mrin.cli.options import network_option, results_option, settings_option
from mrin.console.job_output import printing_to
from mrin.data.split import Split
from mrin.errors import InputError
from mrin.store.manifest import Published, published_settings
from mrin.store.work import Work, run_job, work_by_hand

output_option = click.option("--output", "outputs", type=click.Path(path_type=Path), multiple=True, hidden=True)


class StepCommand(click.Command):
    """A rule gives it `INPUTS --settings JSON --output OUTPUTS`. Those last are all the words that follow."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--output") if "--output" in args[:-1] else len(args)
        if args[at:]:  # for the job's log, so that it can be run again by hand
            click.echo(shlex.join(["mrin", ctx.info_name or "", *args]), err=True)
        return super().parse_args(ctx, [*args[:at], *(f"--output={each}" for each in args[at + 1 :])])


def do_job(
    inputs: Sequence[str | Path], settings: dict, outputs: Sequence[Path], function: Callable[[Work], None]
) -> None:
    """A rule's job."""

    def watched(work: Work) -> None:
        with printing_to(work.made.root):
            function(work)

    run_job(list(map(Path, inputs)), settings, outputs[0], watched)
    for folder in (each for each in outputs if not each.suffix):  # Snakemake expects it even if it is empty
        folder.mkdir(parents=True, exist_ok=True)


def step(subject: str = "", files: str = "") -> Callable[[Callable[[Work, int], None]], click.Command]:
    """Make a command of a function of some work and a number of threads.

    By hand, it takes a `subject`, such as STUDY, and may take `files`, such as TENSORS. A rule gives its inputs.
    """

    usage = f"{subject} [{files}]...".strip() if files else subject

    def make(function: Callable[[Work, int], None]) -> click.Command:
        @click.argument("arguments", nargs=-1, metavar=usage or " ")
        @settings_option
        @results_option
        @network_option
        @click.option("--threads", default=1, show_default=True, type=click.IntRange(1))
        @output_option
        def command(
            arguments: Sequence[str],
            settings: dict,
            results: Path,
            network: str | None,
            threads: int,
            outputs: Sequence[Path],
        ) -> None:
            if outputs:
                return do_job(arguments, settings, outputs, lambda work: function(work, threads))
            first = bool(subject)
            if len(arguments) < first or (len(arguments) > first and not files):
                raise click.UsageError(f"it takes {usage or 'no argument'}")
            named = arguments[0] if subject else ""
            with by_hand(results, settings, named, list(map(Path, arguments[first:])), network) as work:
                return function(work, threads)

        return click.command(cls=StepCommand)(update_wrapper(command, function, assigned=["__doc__"], updated=[]))

    return make


def rule_step(function: Callable[[Work], None]) -> click.Command:
    """Make a command that only a rule runs, of a function of its work."""

    @click.argument("inputs", nargs=-1)
    @settings_option
    @click.option("--output", "outputs", type=click.Path(path_type=Path), multiple=True, required=True)
    def command(inputs: Sequence[str], settings: dict, outputs: Sequence[Path]) -> None:
        do_job(inputs, settings, outputs, function)

    return click.command(cls=StepCommand)(update_wrapper(command, function, assigned=["__doc__"], updated=[]))


def by_hand(
    results: Path, changes: dict[str, Any], subject: str = "", files: Sequence[Path] = (), network: str | None = None
) -> AbstractContextManager[Work]:
    """The work of the command that is running, on the run in `results`."""
    for path in files:
        if not path.is_file():
            raise InputError("there is no such file", path)
    given = Published(results)
    command = click.get_current_context().info_name or ""
    return work_by_hand(command, subject, given, published_settings(given), changes, files, network)


def splits_of(work: Work, study: str | None = None) -> list[Split]:
    """That of a study, or else those of the training set: as they were planned, or as the folders are now."""
    if work.spec:
        paths = iter(work.spec.paths)
        return [each.with_paths(paths) for each in msgspec.convert(work.details["rosters"], list[Split])]
    from mrin.data.splitting import Splits, located  # a rule's job has no need of these

    chosen = (
        [Splits().of(work.settings)[work.settings.study(study).name]] if study else Splits().training(work.settings)
    )
    return [located(split, work.given) if work.settings.study(split.study).simulate else split for split in chosen]
