from mrin.cli.steps import step
from mrin.explain.fitting import write_method
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step("METHOD")
def command(work: Work, threads: int) -> None:
    """Fit a METHOD, such as influence, on the trained agent and its training set."""
    write_method(FinishedRun(work.given, work.settings, threads=threads, network=work.network), work.subject, work.made)
