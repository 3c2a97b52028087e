from mrin.cli.steps import rosters_of, step
from mrin.data.training_set import training_examples, write_training_set
from mrin.store.work import Work


@step()
def command(work: Work, _threads: int) -> None:
    """Gather the instances to train on: every study's, but those held out or excluded."""
    write_training_set(training_examples(rosters_of(work), work.given, work.settings), work.made, work.settings)
