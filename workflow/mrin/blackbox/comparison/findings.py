"""Runs the comparison and writes its tables."""

import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec.structs import asdict
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.csv_dataset import read_dataset
from mrin.blackbox.comparison.datasets import Dataset, load_builtin
from mrin.blackbox.comparison.evaluation import evaluate
from mrin.blackbox.comparison.iris import run_iris
from mrin.blackbox.comparison.records import (
    SOURCE,
    Aim,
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
from mrin.errors import InputError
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


def load_datasets(settings: BlackboxSettings, *, seed: int) -> list[Dataset]:
    names = [name.casefold() for name in (*settings.builtin, *(own.name for own in settings.datasets))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two datasets are called {twice[0]!r}")
    own = [read_dataset(entry, max_rows=settings.max_rows, seed=seed) for entry in settings.datasets]
    return own + [load_builtin(name, seed=seed) for name in settings.builtin]


def compare(datasets: list[Dataset], settings: BlackboxSettings, *, seed: int, threads: int) -> Findings:
    models = list(dict.fromkeys(settings.models))
    iris_models = models if "iris" in settings.builtin else []
    jobs = [delayed(_on_one_thread)(run_iris, name, seed=seed) for name in iris_models]
    for data in datasets:
        names = [*models, synthetic.TRUE, synthetic.NEAR_DATA] if data.simulated else models
        jobs += [delayed(_on_one_thread)(evaluate, data, name, settings, seed=seed) for name in names]
    done = Parallel(n_jobs=threads, batch_size=1)(jobs)
    iris, evaluations = done[: len(iris_models)], done[len(iris_models) :]
    return Findings(
        seed=seed,
        seeds=settings.seeds,
        rows=settings.rows,
        iris=iris,
        datasets=[_summary(data) for data in datasets],
        measures=[measure for evaluation in evaluations for measure in evaluation.measures],
        scores=[score for evaluation in evaluations for score in evaluation.scores],
        curves=[curve for evaluation in evaluations for curve in evaluation.curves],
        columns={data.name: {name: data.column(name) for name in (*data.table, data.target_name)} for data in datasets},
        answers=[answer for evaluation in evaluations for answer in evaluation.answers],
        aims={d.name: Aim(q.wanted, sorted(q.fixed), q.labels.name) for d in datasets if (q := d.request)},
    )


def _on_one_thread(job: Callable[..., Any], *arguments: Any, seed: int) -> Any:
    """So that neither results nor processor times depend on `threads`."""
    with threadpool_limits(1):
        return job(*arguments, seed=seed)


def _summary(data: Dataset) -> DatasetSummary:
    task = "classification" if data.classify else "regression"
    rows, features = data.table.shape
    notes, own = " ".join(data.notes), data.request is not None
    return DatasetSummary(data.name, data.simulated, task, rows, features, notes, data.target_name, own)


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
