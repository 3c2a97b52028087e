from mrin.cli.steps import step
from mrin.explain.importance import write_importance
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step(files="TENSORS")
def command(work: Work, threads: int) -> None:
    """Say which sprites matter to the agent, on the test states of some TENSORS files, or of all the run's."""
    write_importance(
        work.made.blackbox("sprites.tsv"),
        FinishedRun(work.given, work.settings, threads=threads, network=work.network),
        work.files,
    )
