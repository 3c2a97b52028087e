"""Dates, durations and periods: ordered, and counted in the coarsest unit that fits the data."""

from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.table.feature import Feature, with_missing_like
from mrin.blackbox.table.numbers import IntegerCoder
from mrin.errors import InputError

_TIME_UNITS = "D", "h", "m", "s", "ms", "us", "ns"
NOT_A_TIME = np.iinfo(np.int64).min
ISO_DATE = r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?"


class Time(Feature):
    integer = True

    def __init__(self, name: str, position: int, column: pd.Series) -> None:
        super().__init__(name, (position,))
        self._dtype, self._missing = column.dtype, column[column.isna()][:1]
        self._days = pd.api.types.infer_dtype(column) == "date"
        self._like = _as_index(column.dropna())[:0]
        ticks = self._ticks(column.dropna()).tolist()
        origin, steps = min(ticks, default=0), [1]
        if not isinstance(self._like, pd.PeriodIndex):
            steps = [int(np.timedelta64(1, step) // np.timedelta64(1, self._like.unit)) for step in _TIME_UNITS]  # type: ignore[call-overload]
        self._coder = IntegerCoder(origin, next(step for step in steps if all((t - origin) % step == 0 for t in ticks)))

    def encode(self, values: pd.Series) -> np.ndarray:
        codes, present = np.full(len(values), np.nan), values.notna().to_numpy()
        codes[present] = self._coder.codes(self._ticks(values[present]))
        return codes

    def decode(self, codes: np.ndarray) -> pd.Series:
        ticks = np.where(np.isnan(codes), NOT_A_TIME, self._coder.integers(np.nan_to_num(codes), np.int64))
        if isinstance(self._like, pd.PeriodIndex):
            return pd.Series(pd.PeriodIndex.from_ordinals(ticks, freq=self._like.freq))
        times = pd.Series(ticks.view(f"{self._like.dtype.kind}8[{self._like.unit}]"))
        zone = getattr(self._like, "tz", None)
        return times if zone is None else times.dt.tz_localize("UTC").dt.tz_convert(zone)

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        times = self.decode(codes)
        if not pd.api.types.is_object_dtype(self._dtype):
            return [times.astype(self._dtype)]
        return [with_missing_like(self._missing, times.dt.date if self._days else times)]

    def span(self, duration: Any) -> float:
        """A duration as a difference of codes."""
        return pd.Timedelta(duration) / pd.Timedelta(self._coder.step, self._like.unit)

    def _ticks(self, values: pd.Series) -> np.ndarray:
        like = self._like
        try:
            if len(values) and values.infer_objects().dtype.kind in "biuf":
                raise TypeError("these are numbers")
            if isinstance(like, pd.PeriodIndex):
                return pd.PeriodIndex(values, freq=like.freq).asi8
            times = type(like)(_dates_in_seconds(values))
            if getattr(like, "tz", None) is not None and times.tz is None:
                times = times.tz_localize(like.tz)
            return times.array.as_unit(like.unit, round_ok=False).astype(like.dtype).asi8
        except (TypeError, ValueError) as error:
            raise InputError(f"feature {self.name!r} must hold values of {like.dtype}: {error}") from None


class DateText(Time):
    """Dates that are written like 2024-03-01. The model may know only the data's, so it gets the nearest of those."""

    def __init__(self, name: str, position: int, column: pd.Series) -> None:
        super().__init__(name, position, column)
        self._texts: dict[float, Any] = {}
        self._known = np.unique(self.encode(column.dropna()))

    def encode(self, values: pd.Series) -> np.ndarray:
        codes = super().encode(values)
        texts = {code: text for code, text in zip(codes.tolist(), values, strict=True) if isinstance(text, str)}
        self._texts = texts | self._texts
        return codes

    def snap(self, codes: np.ndarray) -> np.ndarray:
        nearest = self._known[np.searchsorted((self._known[1:] + self._known[:-1]) / 2, codes)]
        return np.where(np.isnan(codes) | np.isin(codes, list(self._texts)), codes, nearest)

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        return [with_missing_like(self._missing, pd.Series(self.snap(codes)).map(self._texts)).astype(self._dtype)]


def holds_date_text(column: pd.Series) -> bool:
    """Whether a column of text holds nothing but dates in ISO's notation, each spelled in one way."""
    texts = column.dropna()
    if not len(texts) or not texts[:1].str.fullmatch(ISO_DATE).all() or not texts.str.fullmatch(ISO_DATE).all():
        return False
    try:
        return _as_index(texts).nunique() == texts.nunique()
    except ValueError:
        return False


def _dates_in_seconds(values: pd.Series) -> pd.Series:
    """Pandas 2 would take Python's dates in nanoseconds, which reach back only to 1677."""
    return pd.Series(values.to_numpy("datetime64[s]")) if pd.api.types.infer_dtype(values) == "date" else values


def _as_index(values: pd.Series) -> Any:
    times = pd.Index(_dates_in_seconds(values).infer_objects())
    return times if isinstance(times, pd.PeriodIndex | pd.TimedeltaIndex) else pd.DatetimeIndex(times)
