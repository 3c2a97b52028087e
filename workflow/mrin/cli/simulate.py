from pathlib import Path

import click

from mrin.cli.options import results_option, settings_option
from mrin.layout import Results
from mrin.levels.files import level_files, read_level
from mrin.settings import Settings, StudySettings
from mrin.simulation.partners import Partner
from mrin.simulation.study import simulate_study
from mrin.wiring.studies import simulated_rounds


@click.command()
@click.argument("study")
@settings_option
@results_option
def command(study: str, settings: Settings, results: Results) -> None:
    """Write the logs of a simulated STUDY with scripted partners."""
    simulate(settings.study(study), settings.seed, results)


def simulate(study: StudySettings, seed: int, results: Results, partner: Partner | None = None) -> None:
    folder = study.simulate and study.simulate.levels
    levels = [read_level(path) for path in level_files(Path(folder))] if folder else None
    rounds = simulated_rounds(study)
    simulate_study(results.simulated(study.name), logs=rounds, seed=seed, levels=levels, partner=partner)
