"""Run the Iris experiment, and evaluate the methods on every dataset and model."""

from collections.abc import Callable
from typing import Any

from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.csv_dataset import read_dataset
from mrin.blackbox.comparison.datasets import Dataset, load_builtin
from mrin.blackbox.comparison.evaluation import evaluate
from mrin.blackbox.comparison.iris import run_iris
from mrin.blackbox.comparison.records import Aim, DatasetSummary, Findings
from mrin.blackbox.settings import BlackboxSettings
from mrin.errors import InputError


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
