from mrin.cli.steps import step
from mrin.faithfulness.measures import write_measures
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step("PART")
def command(work: Work, _threads: int) -> None:
    """Write the table of one PART of the faithfulness target, such as lds, from its trials."""
    write_measures(work.made.faithfulness(work.subject), work.subject, FinishedRun(work.given, work.settings))
