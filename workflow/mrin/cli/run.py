import argparse
import contextlib
import os
import sys
from pathlib import Path

import click

from mrin.paths import ROOT
from mrin.wiring.config import load_settings
from mrin.wiring.locks import clear_dead_locks


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run the workflow in this folder, with its config.yaml laid over the defaults.

    ARGUMENTS go to Snakemake: targets (tensors, train, explain, evaluate, faithfulness, blackbox), -n for a dry
    run, --cores N, --profile slurm, and so on. An interrupted run carries on where it stopped.
    """
    known = _known_options(arguments)
    files = [path.resolve() for path in known.configfiles]
    known.directory.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(known.directory):
        load_settings(files)  # before Snakemake reads them, and meets a fault with a traceback
    if clear_dead_locks(known.directory):
        click.echo("The last run was killed; carrying on from where it stopped.", err=True)
    passed = list(arguments)
    if known.profile and not Path(known.profile).exists() and (ROOT / "profiles" / known.profile).is_dir():
        passed = [
            _shipped_profile(each, known.profile, after) for after, each in zip(["", *passed], passed, strict=False)
        ]
    defaults = ["--rerun-incomplete"] + ([] if known.cores or known.profile else ["--cores", "all"])
    os.execv(
        sys.executable,
        [sys.executable, "-m", "snakemake", *defaults, "--snakefile", str(ROOT / "Snakefile"), *passed],
    )


def _known_options(arguments: tuple[str, ...]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mrin run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--configfile", "--configfiles", dest="configfiles", type=Path, nargs="+", default=[])
    parser.add_argument("--cores", "-c", "--jobs", "-j", nargs="?", const="all")
    parser.add_argument("--profile")
    return parser.parse_known_args(arguments)[0]


def _shipped_profile(argument: str, name: str, previous: str) -> str:
    if argument == f"--profile={name}":
        return f"--profile={ROOT / 'profiles' / name}"
    return str(ROOT / "profiles" / name) if previous == "--profile" else argument
