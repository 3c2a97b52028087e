from mrin.cli.steps import step
from mrin.evaluation.tables import write_evaluation
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step()
def command(work: Work, _threads: int) -> None:
    """Score the explanations of every test set."""
    write_evaluation(FinishedRun(work.given, work.settings), work.made)
