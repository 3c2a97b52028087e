"""Runs the comparison and writes its tables."""

import sys
from decimal import Decimal
from pathlib import Path

from msgspec.structs import asdict

from mrin.blackbox.comparison.compare import compare, load_datasets
from mrin.blackbox.comparison.records import (
    SOURCE,
    Change,
    Column,
    Curve,
    DatasetSummary,
    FeatureScore,
    Findings,
    IrisValues,
    Measure,
    RowAnswer,
    date_text,
)
from mrin.blackbox.settings import BlackboxSettings
from mrin.files import write_json
from mrin.tables import write_table


def write_findings(folder: Path, settings: BlackboxSettings, *, seed: int, threads: int) -> None:
    """The tables, and the findings.json that the page is made of."""
    datasets = load_datasets(settings, seed=seed)
    for data in datasets:
        for note in data.notes:
            print(f"{data.name}: {note}", file=sys.stderr)
    findings = compare(datasets, settings, seed=seed, threads=threads)
    write_tables(findings, folder)
    write_json(folder / "findings.json", findings)


def write_tables(findings: Findings, folder: Path) -> None:
    iris = [asdict(evaluation.values) for evaluation in findings.iris]
    write_table(folder / "iris.tsv", IrisValues.__struct_fields__, [*iris, SOURCE] if iris else [])
    write_table(folder / "datasets.tsv", DatasetSummary.__struct_fields__, map(asdict, findings.datasets))
    write_table(folder / "measures.tsv", Measure.__struct_fields__, map(asdict, findings.measures))
    write_table(folder / "features.tsv", FeatureScore.__struct_fields__, map(asdict, findings.scores))
    points = (
        asdict(curve) | {"at": _cell(findings, curve.dataset, curve.feature, at), "value": value}
        for curve in findings.curves
        for at, value in zip(curve.grid, curve.values, strict=True)
    )
    write_table(folder / "curves.tsv", [*Curve.__struct_fields__[:-2], "at", "value"], points)
    changes = (
        asdict(answer) | {"actual": _exact(answer.actual)} | change
        for answer in findings.answers
        for change in [_change(findings, answer.dataset, each) for each in answer.changes] or [{}]
    )
    write_table(folder / "counterfactuals.tsv", [*RowAnswer.__struct_fields__[:-1], "feature", "from", "to"], changes)


def _change(findings: Findings, dataset: str, change: Change) -> dict[str, object]:
    old, new = (_cell(findings, dataset, change.feature, value) for value in (change.old, change.new))
    return {"feature": change.feature, "from": old, "to": new}


def _cell(findings: Findings, dataset: str, feature: str, value: float | str) -> object:
    kind = findings.columns.get(dataset, {}).get(feature, Column()).notation.kind
    return date_text(value) if kind == "date" and not isinstance(value, str) else _exact(value)


def _exact(value: float | str) -> object:
    """With every digit, since rounding may make a counterfactual invalid."""
    return value if isinstance(value, str) else Decimal(repr(value).removesuffix(".0"))
