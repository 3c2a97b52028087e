"""Numbers and names as the page, the figures and the LaTeX tables all write them."""

import re
from collections.abc import Iterable

OVERLAP = ".3f"
WINS = ".0%"
ACCURACY = ".1%"
INTERVALS = (
    "95% intervals, by a bootstrap over participants, or a jackknife for swap wins; "
    "the interval of wins over random levels is widened to Wilson’s where that is wider"
)
JACKKNIFE = "95% intervals, by a jackknife over participants"

_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def number(value: float | None, form: str) -> str:
    """A value in a format such as `.3f`, with a true minus sign, or a dash if it is unknown."""
    return "–" if value is None else format(value, f"z{form}").replace("-", "−")


def interval(low: float | None, high: float | None, form: str) -> str:
    """An interval in brackets, or nothing if it is unknown."""
    if low is None:
        return ""
    return f"({number(low, form)}{' to ' if low < 0 else '–'}{number(high, form)})".replace("%", "")


def points(difference: float | None) -> str:
    """A difference between two shares in percentage points, with its sign."""
    return "–" if difference is None else format(100 * difference, "+z.1f").replace("-", "−")


def points_interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"({points(low)} to {points(high)})"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listing(items: Iterable[str]) -> str:
    """As in `a, b and c`."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def method(name: str) -> str:
    return name.replace("_", " ")


def one_line(text: str) -> str:
    """A user's text, with spaces for line breaks and for the characters that XML and TeX cannot hold."""
    return _UNWRITABLE.sub(" ", text)
