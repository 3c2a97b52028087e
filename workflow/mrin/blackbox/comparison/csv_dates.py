"""A column of dates in a user's file, as days since 1970."""

import re
from collections.abc import Collection

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:Z| ?[+-]\d\d:?\d\d)?)?"
_IN_EITHER_ORDER = re.compile(rf"(\d\d?)([/.-])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})", re.IGNORECASE)
_IN_ONE_ORDER = re.compile(
    rf"\d{{4}}([/.-])\d\d?\1\d\d?{_TIME}|(?:19|20)\d\d-(?:0\d|1[0-2])|\d{{8}}T\d{{6}}"
    rf"|\d\d?[ -]{_MONTH}[ -](?:\d{{4}}|\d\d){_TIME}|{_MONTH}[ -](?:\d\d?,? )?\d{{4}}{_TIME}",
    re.IGNORECASE,
)
ORDERS = "day_first", "month_first"


def is_date(text: str) -> bool:
    return bool(_IN_ONE_ORDER.fullmatch(text) or _IN_EITHER_ORDER.fullmatch(text))


def possible_orders(texts: Collection[str]) -> list[str]:
    """The orders that the cells leave open: 13/2/2024 proves one, as do points, but 1/2/2024 does not."""
    matches = [match for text in texts if (match := _IN_EITHER_ORDER.fullmatch(text))]
    day_first = sum(int(match[1]) > 12 or (match[2] == "." and int(match[3]) <= 12) for match in matches)
    month_first = sum(int(match[3]) > 12 for match in matches)
    return list(ORDERS) if not day_first and not month_first else [ORDERS[month_first > day_first]]


def read_days(texts: Collection[str], order: str) -> dict[str, float]:
    """Each text's days since 1970, unless it is no date in that order."""
    spelled = {text: _month_first(text, order) for text in texts if is_date(text)}
    times = pd.to_datetime(pd.Series(spelled, dtype=object), format="mixed", utc=True, errors="coerce").dropna()
    return ((times - pd.Timestamp("1970", tz="UTC")) / pd.Timedelta(days=1)).to_dict()


def _month_first(text: str, order: str) -> str | None:
    if not (match := _IN_EITHER_ORDER.fullmatch(text)):
        return text
    day, month = (match[1], match[3]) if order == "day_first" else (match[3], match[1])
    return f"{month}/{day}/{match[4]}{match[5]}" if int(month) <= 12 else None  # pandas would swap them unasked
