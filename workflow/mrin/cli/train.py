import click

from mrin.agent.kinds import AGENTS
from mrin.agent.training import train_agent
from mrin.cli.options import with_named_network
from mrin.cli.steps import step
from mrin.data.tensors import check_targets, read_examples
from mrin.data.training_set import read_training_set, write_training_set
from mrin.store.work import Work
from mrin.upgrade import take_over


@step(files="TENSORS")
def command(work: Work, threads: int) -> None:
    """Train the agent, and track each instance's weight changes.

    It trains on the run's training set, or else on the training instances of some TENSORS files.
    """
    settings = with_named_network(work.settings, work.network)
    if work.files and settings.exclude:
        raise click.UsageError("`exclude` applies to the run's training set, so give no TENSORS")
    if work.files:
        check_targets(work.files, hindsight=settings.hindsight)
        write_training_set(read_examples(work.files, test=False), work.made, settings)
    examples = read_training_set((work.made if work.files else work.given).training_set())
    AGENTS[settings.agent].trainer().use_threads(threads, settings.agent_training)
    if not (work.order and take_over(work.given.root, examples, settings, work.made)):
        train_agent(examples, settings, work.made, work.workspace)
