from contextlib import chdir
from pathlib import Path

import click

from mrin.cli.options import results_option
from mrin.errors import InputError
from mrin.layout import run_folders
from mrin.serve.open_sessions import folders_in_use
from mrin.store.earlier import Unused, delete, size_text, unused
from mrin.store.folders import Store
from mrin.store.manifest import read_manifest
from mrin.wiring import locks


@click.command()
@results_option
@click.option("--yes", "-y", is_flag=True, help="Delete without asking.")
def command(results: Path, yes: bool) -> None:
    """List what is no longer in use, with sizes, and delete it after asking.

    That is earlier results, and the outputs of jobs that no results hold. The current results stay, and so does what
    an unfinished live session needs, or the last run if it was stopped.
    """
    if not results.is_dir():
        raise InputError("there is no such folder of results; name yours with --results", results)
    store = Store(results.absolute())
    with chdir(store.root.parent):
        locks.refuse(locks.rival())
        listed = unused(store, needed=folders_in_use(store.root))
        for each in listed:
            click.echo(f"{size_text(each.size):>8}  {_describe(each)}")
        if not listed:
            click.echo(f"Nothing in {results} can be deleted: all of it is in use.")
            return
        total = size_text(sum(each.size for each in listed))
        if not (yes or click.confirm(f"Delete all of this, and free {total}?")):
            click.echo("Nothing was deleted.")
            return
        locks.refuse(locks.rival())
        if unused(store, needed=folders_in_use(store.root)) != listed:
            raise InputError("the results have changed meanwhile, so nothing was deleted. Run `mrin clean` again")
        delete(store, listed)
        click.echo(f"Freed {total}.")


def _describe(item: Unused) -> str:
    if not item.folder:
        steps = sorted({job.partition("/")[0] for job in item.jobs})
        return f"The outputs of {len(item.jobs):,} other job{'s' * (len(item.jobs) > 1)} ({', '.join(steps)})"
    manifests = [each for each in map(read_manifest, run_folders(item.folder)) if each.records]
    tested = any(record.job.step == "measure" for each in manifests for record in each.records)
    runs = ", ".join(dict.fromkeys(each.run for each in manifests)) + ", with faithfulness tables" * tested
    return f"Earlier results, replaced at {item.folder.name} UTC ({runs})"
