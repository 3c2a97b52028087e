from mrin.cli.steps import step
from mrin.explain.importance import write_importance
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step(files="TENSORS")
def command(work: Work, threads: int) -> None:
    """Say which sprites matter to the agent, on the test states of some TENSORS files, or of all the run's.

    Each sprite's objects are shuffled three times among up to 150 test states, or training states if there are none.
    In results/blackbox/sprites.tsv, `importance` is the total absolute change in the Q of the states' suggestions,
    divided by their total absolute Q, and `spread` is its standard deviation. Common sprites tend to score higher, and
    a sprite that is the same in every state scores 0.
    """
    write_importance(
        work.made.blackbox("sprites.tsv"),
        FinishedRun(work.given, work.settings, threads=threads, network=work.network),
        work.files,
    )
