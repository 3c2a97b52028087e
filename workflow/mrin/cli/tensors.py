from mrin.cli.steps import rosters_of, step
from mrin.data.assembly import write_study
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, _threads: int) -> None:
    """Turn a STUDY's logs or levels into its instances, its tensors and its intake table."""
    (roster,) = rosters_of(work, work.subject)
    write_study(roster, work.given, work.made, work.settings)
