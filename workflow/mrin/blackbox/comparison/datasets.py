"""The data that the methods are compared on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.records import MISSING, Column, Notation
from mrin.blackbox.model import BlackBox

HELD_OUT = 0.3
_TARGET_NAMES = {"iris": "species", "wine": "cultivar", "breast_cancer": "diagnosis", "diabetes": "disease progression"}


@dataclass(frozen=True)
class CounterfactualRequest:
    """The counterfactuals that a user wants for their own file. `DatasetSettings` describes the first three."""

    explain: tuple[int, ...]
    fixed: tuple[str, ...]
    wanted: str | float | None
    lines: pd.Index  # each row's line in the file
    labels: pd.Series  # each row's name or id, under the name of their column; empty text if there is none


@dataclass(frozen=True)
class Dataset:
    name: str
    table: pd.DataFrame  # of floats, integers and pandas categories
    target: np.ndarray
    classify: bool
    target_name: str
    notations: Mapping[str, Notation] = field(default_factory=dict)  # of columns that are not plain numbers
    notes: tuple[str, ...] = ()
    request: CounterfactualRequest | None = None  # only a user's own file has them
    simulated: bool = False  # made by `synthetic`, so its true effects are known

    @property
    def categorical(self) -> np.ndarray:
        return np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in self.table.dtypes])

    def inputs(self, rows: Any = slice(None)) -> np.ndarray:
        """Floats, with each category as its position, since scikit-learn is several times faster on an array."""
        columns = [
            values.cat.codes.where(values.notna()) if values.dtype == "category" else values
            for _, values in self.table.iloc[rows].items()
        ]
        return np.column_stack(columns).astype(float)

    def box(self, model: Any, rows: Any = slice(None)) -> BlackBox:
        names = self.table.columns
        kinds = {"categorical": names[self.categorical], "integer": self.table.select_dtypes("integer").columns}
        return BlackBox(model, self.inputs(rows), names=list(names), one_hot=False, **kinds)

    def named(self, feature: str, values: Any) -> list[float | str]:
        """Values of `inputs`, with each category by its name."""
        if self.table[feature].dtype != "category":
            return [MISSING if np.isnan(value) else float(value) for value in values]
        return [MISSING if np.isnan(code) else self.table[feature].cat.categories[int(code)] for code in values]

    def column(self, name: str) -> Column:
        """A feature or the target, as the page needs to know it."""
        values = pd.Series(self.target) if name == self.target_name else self.table[name]
        counts = {MISSING: int(values.isna().sum())} if values.hasnans else {}
        if values.dtype.kind not in "if":
            return Column(Notation("category"), 0, values.value_counts(sort=False).to_dict() | counts)
        numbers = values.dropna().to_numpy(float)
        spread = np.median(np.abs(numbers - np.median(numbers))) or numbers.std() if len(numbers) else 0
        useful = max(2 - math.floor(math.log10(spread or 1)), 0)
        decimals = next((count for count in range(useful) if (numbers.round(count) == numbers).all()), useful)
        return Column(self.notations.get(name, Notation()), decimals, counts)

    def split(self, seed: int) -> list[np.ndarray]:
        """The training rows and the held-out rows."""
        strata = self.target if self.classify else None
        return train_test_split(np.arange(len(self.target)), test_size=HELD_OUT, stratify=strata, random_state=seed)


def load_builtin(name: str, *, seed: int) -> Dataset:
    if name.startswith("synthetic"):
        table, target = synthetic.sample(correlated=name.endswith("correlated"), seed=seed)
        return Dataset(name, table, target, False, "y", simulated=True)
    found = getattr(datasets, f"load_{name}")(as_frame=True)
    table = found.data.rename(columns=lambda column: column.removesuffix(" (cm)"))
    if "target_names" in found:
        return Dataset(name, table, found.target_names[found.target], True, _TARGET_NAMES[name])
    return Dataset(name, table, found.target.to_numpy(), False, _TARGET_NAMES[name])
