from mrin.cli.steps import step
from mrin.explain.stored import write_explanations
from mrin.store.folders import INSTANCES
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, _threads: int) -> None:
    """Explain all of a STUDY's test instances, by each method."""
    ready = [path for path in work.inputs if path.parent.parent.name == INSTANCES]
    write_explanations(work.given, work.made, work.subject, work.settings, ready)
