import click

from mrin.agent.action import act
from mrin.agent.paper.model import Agent
from mrin.agent.paper.network import limit_threads
from mrin.cli.options import results_option, settings_option, threads_option
from mrin.cli.simulate import simulate
from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.settings import Settings


@click.command()
@click.argument("study")
@settings_option
@results_option
@threads_option
def command(study: str, settings: Settings, results: Results, threads: int) -> None:
    """Write the logs of a simulated STUDY whose designers work with the trained agent."""
    limit_threads(threads)
    agent = Agent.load(results.agent)

    def partner(level: Level, start: int) -> list[Object]:
        return [each.object for each in act(agent, level, start, settings.suggestions).suggestions]

    simulate(settings.study(study), settings.seed, results, partner)
