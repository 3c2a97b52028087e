from mrin.cli.steps import step
from mrin.faithfulness.summary import write_summary
from mrin.store.work import Work


@step()
def command(work: Work, _threads: int) -> None:
    """Join the tables of the faithfulness target, with a row per method."""
    write_summary(work.given, work.made)
