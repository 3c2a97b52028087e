"""The comparison from its settings to its files."""

import sys
from pathlib import Path

from mrin.blackbox.comparison.compare import compare, load_datasets, write_tables
from mrin.blackbox.settings import BlackboxSettings
from mrin.files import write_json


def write_findings(folder: Path, settings: BlackboxSettings, *, seed: int, threads: int) -> None:
    """The tables, and the findings.json that the page is made of."""
    datasets = load_datasets(settings, seed=seed)
    for data in datasets:
        for note in data.notes:
            print(f"{data.name}: {note}", file=sys.stderr)
    findings = compare(datasets, settings, seed=seed, threads=threads)
    write_tables(findings, folder)
    write_json(folder / "findings.json", findings)
