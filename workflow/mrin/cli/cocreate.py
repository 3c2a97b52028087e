from mrin.agent.action import as_partner
from mrin.agent.kinds import AGENTS
from mrin.cli.steps import step
from mrin.simulation.study import write_simulation
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, threads: int) -> None:
    """Write the logs of a simulated STUDY whose designers work with the trained agent."""
    settings = work.settings
    partner = as_partner(AGENTS[settings.agent].load(work.given.agent(), threads), settings.suggestions)
    write_simulation(work.made.simulated(work.subject), settings.study(work.subject), settings.seed, partner)
