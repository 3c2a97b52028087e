from pathlib import Path

import click

from mrin.cli.options import FILE, results_option, settings_option
from mrin.data.examples import any_simulated
from mrin.faithfulness.measures import Measures
from mrin.faithfulness.schedule import PARTS
from mrin.faithfulness.trials import base_trial
from mrin.layout import Results
from mrin.logs.study import read_study
from mrin.settings import Settings
from mrin.tables import read_table, write_table

_HEADLINES = {
    "lds": ("lds", "distinct", "lds_low", "lds_high", "simulated"),
    "removal": ("fall",),
    "planted": ("named_first",),
    "order": ("same_answer", "win_rate_min", "win_rate_max"),
    "shapley": ("correlation",),
}


@click.group()
def command() -> None:
    """Measure the methods against the retrained agents."""


@command.command()
@click.argument("part", type=click.Choice(PARTS))
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@click.option("--basis", default="", help="A digest of the inputs, by which the report knows a stale table.")
def measure(part: str, tensors: tuple[Path, ...], settings: Settings, results: Results, basis: str) -> None:
    """Write one PART's table, from its trials and the TENSORS files behind them."""
    studies = [read_study(results.study(path.stem)) for path in tensors]
    base = base_trial(tensors, settings)
    about = {"instances": len(base.training), "simulated": any_simulated(tensors), "basis": basis}
    rows = [row | about for row in getattr(Measures(base, studies, settings, results), part)()]
    write_table(results.faithfulness_table(part), list(rows[0]), rows)


@command.command()
@results_option
def summary(results: Results) -> None:
    """Join the parts' tables, with a row per method."""
    methods: dict[str, dict[str, object]] = {}
    for part, columns in _HEADLINES.items():
        for row in read_table(results.faithfulness_table(part)):
            cells = {key: row[key] if key == "simulated" else float(row[key] or "nan") for key in columns}
            methods.setdefault(row["method"], {"method": row["method"]}).update(cells)
    columns = ("method", *(key for keys in _HEADLINES.values() for key in keys))
    write_table(results.faithfulness_table("summary"), columns, methods.values())
