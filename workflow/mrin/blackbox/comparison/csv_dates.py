"""A column of dates in a user's file, as days since 1970. pandas parses them."""

import re
from collections.abc import Collection

import pandas as pd

_AMBIGUOUS = re.compile(r"(\d\d?)([/.-])(\d\d?)\2((?:\d{4}|\d\d)(?:[ T].*)?)")  # day and month in either order
# pandas would also accept "May", "12:30" or "555-1-12", so a date must start like one of these, which have a year.
_WITH_YEAR = re.compile(
    r"\d{4}([/.-])\d\d?\1\d\d?\b|\d{4}-?\d\d-?\d\dT|(19|20)\d\d-\d\d$"
    r"|.*[a-z]{3}.*\b\d{4}\b|\d\d?[ -][a-z]{3,}[ -]\d\d\b",
    re.IGNORECASE,
)


def read_days(texts: Collection[str], order: str) -> list[dict[str, float]]:
    """The days of each text that is a date. With the order "auto", there are two results if both orders fit."""
    if order != "auto":
        spelled = pd.Series({text: _month_first(text, order) for text in texts}, dtype=object)
        times = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce").dropna()
        return [((times - pd.Timestamp("1970", tz="UTC")) / pd.Timedelta(days=1)).to_dict()]
    separators = {match[2] for text in texts if (match := _AMBIGUOUS.fullmatch(text))}
    both = read_days(texts, "day_first") + (read_days(texts, "month_first") if separators else [])
    best = [days for days in both if len(days) == max(map(len, both))]
    return best[:1] if "." in separators else best  # where dates are written 1.2.2024, the day comes first


def _month_first(text: str, order: str) -> str | None:
    if not (match := _AMBIGUOUS.fullmatch(text)):
        return text if _WITH_YEAR.match(text) else None
    day, month = (match[1], match[3]) if order == "day_first" else (match[3], match[1])
    return f"{month}/{day}/{match[4]}" if int(month) <= 12 else None  # pandas would silently swap them
