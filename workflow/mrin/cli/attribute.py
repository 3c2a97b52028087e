from mrin.cli.options import with_named_network
from mrin.cli.steps import step
from mrin.faithfulness.attributions import write_attributions
from mrin.faithfulness.trials import prepared_trial
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step("TRIAL")
def command(work: Work, threads: int) -> None:
    """As `retrain`, for a TRIAL such as seed-0, and also store every method's scores."""
    settings = with_named_network(work.settings, work.network)
    trial = prepared_trial(work.subject, work.given, settings, threads)
    write_attributions(work.made.trial(work.subject), trial, FinishedRun(work.given, settings).studies, settings)
