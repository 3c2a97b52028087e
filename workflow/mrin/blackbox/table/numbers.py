"""Features that hold numbers. No value wraps or rounds on its way to the model."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.table.feature import Feature, with_missing_like
from mrin.errors import InputError

EXACT = 2**50  # floats hold every whole number below this, and some fractions between them


def wide_enough(dtype: np.dtype, values: np.ndarray) -> np.dtype:
    """A NumPy dtype if it holds the values, and otherwise a wider one."""
    if dtype.kind not in "iuf" or dtype == np.float64 or not values.size:
        return dtype
    least, most = values.min().item(), values.max().item()
    if dtype.kind == "f":
        return np.dtype(float) if (np.abs(values) > float(np.finfo(dtype).max)).any() else dtype
    if math.isnan(least):
        return np.dtype(float)
    return dtype if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max else np.dtype(np.int64)


def _stored_as(dtype: Any) -> np.dtype:
    """What lies under pandas's nullable and sparse dtypes."""
    return np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))


class Real(Feature):
    """Floats, and objects that are not all integers."""

    plain = True

    def __init__(self, name: str, position: int, column: pd.Series, *, integer: bool) -> None:
        super().__init__(name, (position,))
        self._dtype, self._missing, self._strict = column.dtype, column[column.isna()][:1], integer
        self._decimal = pd.api.types.infer_dtype(column) == "decimal"
        # pandas reads a column of counts as floats if one is missing.
        self.integer = integer or (len(self._missing) > 0 and not (self.encode(column.dropna()) % 1).any())

    def encode(self, values: pd.Series) -> np.ndarray:
        codes = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if (np.isfinite(codes) != values.notna().to_numpy()).any():
            raise InputError(f"feature {self.name!r} must hold finite numbers")
        if self._strict and (codes % 1 > 0).any():
            raise InputError(f"feature {self.name!r} must hold whole numbers")
        return codes

    def decode(self, codes: np.ndarray) -> pd.Series:
        whole = self.integer and ((codes % 1 == 0) & (np.abs(codes) < EXACT)).all()
        return pd.Series(codes.astype(int if whole else float))

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        values, stored = pd.Series(codes.copy()), _stored_as(self._dtype)
        if stored.kind == "O":
            return [
                with_missing_like(self._missing, values.map(lambda v: Decimal(repr(v))) if self._decimal else values)
            ]
        return [values.astype(self._dtype) if wide_enough(stored, codes) == stored else values]

    def snap(self, codes: np.ndarray) -> np.ndarray:
        return codes.astype(wide_enough(_stored_as(self._dtype), codes)).astype(float)


class IntegerCoder:
    """Codes for integers of any size: how many steps each lies from an origin.

    An integer that no float can represent in this way gets the nearest unused float, and is kept in a lookup table.
    """

    def __init__(self, origin: int, step: int) -> None:
        self.origin, self.step = origin, step
        self._remembered: dict[float, int] = {}

    def codes(self, integers: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(integers, return_inverse=True)
        return np.array([self._code(integer) for integer in distinct.tolist()], dtype=float)[places]

    def integers(self, codes: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
        distinct, places = np.unique(codes, return_inverse=True)
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        found = (self._remembered.get(code, self.origin + round(code) * self.step) for code in distinct.tolist())
        return np.array([min(max(integer, least), most) for integer in found], dtype=dtype)[places]

    def _code(self, integer: int) -> float:
        code = (integer - self.origin) / self.step
        if abs(code) < EXACT and (integer - self.origin) % self.step == 0:
            return code
        while (abs(code) < EXACT and code.is_integer()) or self._remembered.setdefault(code, integer) != integer:
            code = math.nextafter(code, math.copysign(math.inf, code))
        return code


class Integer(Feature):
    """Integers of any width."""

    integer = True

    def __init__(self, name: str, position: int, column: pd.Series) -> None:
        super().__init__(name, (position,))
        self._dtype, self._missing = column.dtype, column[column.isna()][:1]
        integers = self._integers(column.dropna())
        self.plain = _are_small(integers)
        self._coder = IntegerCoder(0 if self.plain else int(np.sort(integers)[len(integers) // 2]), 1)
        self._widest = np.uint64 if len(integers) and int(integers.max()) >= 2**63 else np.int64

    def encode(self, values: pd.Series) -> np.ndarray:
        codes, present = np.full(len(values), np.nan), values.notna().to_numpy()
        integers, limits = self._integers(values[present]), np.iinfo(self._widest)
        if len(integers) and not limits.min <= int(integers.min()) <= int(integers.max()) <= limits.max:
            raise InputError(f"feature {self.name!r} must hold numbers that fit {limits.dtype}")
        self.plain = self.plain and _are_small(integers)
        codes[present] = integers if self.plain else self._coder.codes(integers)
        return codes

    def decode(self, codes: np.ndarray) -> pd.Series:
        missing, codes = np.isnan(codes), np.nan_to_num(codes)
        integers = codes.astype(int) if self.plain and _are_small(codes) else self._coder.integers(codes, self._widest)
        return pd.Series(pd.arrays.IntegerArray(integers, missing) if missing.any() else integers)

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        values, stored = self.decode(codes), _stored_as(self._dtype)
        if stored.kind == "O":
            return [with_missing_like(self._missing, values)]
        nullable = hasattr(self._dtype, "numpy_dtype")
        if values.hasnans and not nullable:
            return [values.astype(float)]
        if wide_enough(stored, values.dropna().to_numpy()) == stored:
            return [values.astype(self._dtype)]
        return [values.convert_dtypes() if nullable else values]

    def _integers(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iu":
            return values.to_numpy(_stored_as(values.dtype))
        try:
            integers = [int(value) for value in values]
            if integers == list(values):
                return np.array(integers, dtype=object)
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(f"feature {self.name!r} must hold whole numbers")


def _are_small(integers: np.ndarray) -> bool:
    return not len(integers) or (int(integers.min()) > -EXACT and int(integers.max()) < EXACT)
