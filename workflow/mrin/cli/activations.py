from mrin.cli.steps import step
from mrin.explain.activations import write_activations
from mrin.finished import FinishedRun
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, threads: int) -> None:
    """Run the agent on a STUDY's test instances."""
    write_activations(
        FinishedRun(work.given, work.settings, threads=threads, network=work.network), work.subject, work.made
    )
