"""The data that the methods are compared on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.model import BlackBox

HELD_OUT = 0.3


@dataclass(frozen=True)
class Dataset:
    name: str
    table: pd.DataFrame  # of floats, integers and pandas categories
    target: np.ndarray
    classify: bool
    simulated: bool = False  # made by `synthetic`, so its true effects are known
    notes: tuple[str, ...] = ()

    def inputs(self, rows: Any = slice(None), *, without: str | None = None) -> Any:
        """An array where there are only numbers, since scikit-learn is several times faster on those."""
        table = self.table.iloc[rows].drop(columns=[] if without is None else without)
        return table.to_numpy(float) if table.select_dtypes("category").empty else table

    def box(self, model: Any, rows: Any = slice(None)) -> BlackBox:
        integer = list(self.table.select_dtypes("integer").columns)
        return BlackBox(model, self.inputs(rows), names=list(self.table.columns), integer=integer, one_hot=False)

    def split(self, seed: int) -> list[np.ndarray]:
        """The training rows and the held-out rows."""
        strata = self.target if self.classify else None
        return train_test_split(np.arange(len(self.target)), test_size=HELD_OUT, stratify=strata, random_state=seed)


def load_builtin(name: str, *, seed: int) -> Dataset:
    if name.startswith("synthetic"):
        table, target = synthetic.sample(correlated=name.endswith("correlated"), seed=seed)
        return Dataset(name, table, target, classify=False, simulated=True)
    found = getattr(datasets, f"load_{name}")(as_frame=True)
    table = found.data.rename(columns=lambda column: column.removesuffix(" (cm)"))
    if "target_names" in found:
        return Dataset(name, table, found.target_names[found.target], classify=True)
    return Dataset(name, table, found.target.to_numpy(), classify=False)
