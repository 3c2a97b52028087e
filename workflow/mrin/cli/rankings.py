from mrin.cli.steps import rule_step
from mrin.evaluation.comparison import write_rankings
from mrin.layout import Results
from mrin.store.work import Work


@rule_step
def command(work: Work) -> None:
    """For a rule: join the rankings of the runs' training data."""
    runs = [Results(path.parents[1]) for path in work.inputs]
    write_rankings(work.made.rankings(), zip(work.details["runs"], runs, strict=True))
