from mrin.cli.options import with_named_network
from mrin.cli.steps import step
from mrin.faithfulness.retraining import retrain
from mrin.faithfulness.trials import prepared_trial
from mrin.store.work import Work


@step("TRIAL")
def command(work: Work, threads: int) -> None:
    """Train the agent of a TRIAL, such as half-3, on part of the training set, and store its Q values."""
    settings = with_named_network(work.settings, work.network)
    trial = prepared_trial(work.subject, work.given, settings, threads)
    retrain(work.subject, trial, work.given, work.made, settings)
