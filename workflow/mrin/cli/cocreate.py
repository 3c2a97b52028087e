from functools import partial

from msgspec.structs import replace

from mrin.agent.action import as_partner
from mrin.agent.kinds import AGENTS
from mrin.agent.local.learning import learning_partner
from mrin.cli.steps import step
from mrin.simulation.partners import MAX_ADDITIONS
from mrin.simulation.study import write_simulation
from mrin.store.work import Work


@step("STUDY")
def command(work: Work, threads: int) -> None:
    """Write the logs of a simulated STUDY whose designers work with the trained agent."""
    settings, study = work.settings, work.settings.study(work.subject)
    agent = AGENTS[settings.agent].load(work.given.agent(), threads, network=work.network)
    new_partner = partial(as_partner, agent, settings.suggestions)
    if study.simulate and study.simulate.learn:  # it would take what the simulator cuts off for deleted
        within = replace(settings.suggestions, limit=min(settings.suggestions.limit, MAX_ADDITIONS))
        new_partner = partial(learning_partner, agent, within)
    write_simulation(work.made.simulated(work.subject), study, settings.seed, new_partner)
