from mrin.cli.steps import rule_step
from mrin.evaluation.comparison import write_comparison
from mrin.layout import NAMES, Results
from mrin.store.work import Work


@rule_step
def command(work: Work) -> None:
    """For a rule: put every run's scores side by side."""
    runs = [Results(path.parents[1]) for path in work.inputs if path.match(str(NAMES.evaluation("summary")))]
    write_comparison(work.made.comparison(), zip(work.details["runs"], runs, strict=True))
