from mrin.agent.kinds import AGENTS
from mrin.cli.steps import rule_step
from mrin.data.training_set import read_training_set
from mrin.explain.ranking import write_ranking
from mrin.store.work import Work


@rule_step
def command(work: Work) -> None:
    """For a rule: rank the training participants and levels by how well they fit the rest."""
    AGENTS[work.settings.agent].trainer().use_threads(1, work.settings.local)
    examples = read_training_set(work.given.training_set())
    write_ranking(work.made.ranking(), examples, work.details["owners"], work.settings)
