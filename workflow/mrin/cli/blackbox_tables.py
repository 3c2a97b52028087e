from mrin.blackbox.comparison.findings import write_findings
from mrin.cli.steps import step
from mrin.store.work import Work


@step()
def command(work: Work, threads: int) -> None:
    """Run and compare the model-agnostic methods, and write their tables."""
    write_findings(work.made.blackbox(""), work.settings.blackbox, seed=work.settings.seed, threads=threads)
