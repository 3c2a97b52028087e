import click

from mrin.cli.options import results_option, settings_option
from mrin.explain.explanation import explain_instance
from mrin.files import write_json
from mrin.layout import Results
from mrin.settings import Settings


@click.command()
@click.argument("study")
@click.argument("instance")
@settings_option
@results_option
def command(study: str, instance: str, settings: Settings, results: Results) -> None:
    """Explain one test INSTANCE of a STUDY, by both methods."""
    explanation = explain_instance(results.activations(study), instance, results.store, settings)
    write_json(results.explanation(study, instance), explanation, indent=2)
