from mrin.cli.steps import step
from mrin.simulation.study import write_simulation
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, _threads: int) -> None:
    """Write the logs of a simulated STUDY with scripted partners."""
    write_simulation(work.made.simulated(work.subject), work.settings.study(work.subject), work.settings.seed)
