"""The summary that ends a run."""

from collections.abc import Collection, Sequence

from tabulate import tabulate

from mrin.attribution.methods import SHOWN
from mrin.evaluation.columns import LABELLING_ERROR, PREDICTION, SWAP_WIN_RATE
from mrin.evaluation.comparison import OF_THE_AGENT
from mrin.evaluation.paper import published
from mrin.layout import Results
from mrin.tables import read_table

_TITLES = {
    "explainability": "Explainability: does the responsible level hold the action? (the paper's Table 1)",
    "labelling_error": "Labelling errors: does it hold the D-state? (the paper's Figure 4)",
}
_HEADER = (
    "test set",
    "method",
    "n",
    "overlap",
    "random",
    "wins",
    "95% interval",
    "swap wins",
    "95% interval",
    "distinct",
)


def summary_text(results: Results, real: Collection[str], of_levels: Collection[str] = ()) -> str:
    """A run's tables, beside the paper's figures.

    `real` names the studies that are not simulated, and `of_levels` those of finished levels, in which no designer
    can have made a labelling error.
    """
    rows, by_kind, agent_rows, predicted = (
        [row | {"test_set": _test_set(row, real)} for row in read_table(results.evaluation(name))]
        for name in ("summary", "by_kind", "agent", PREDICTION)
    )
    if not rows:
        return "No study has test participants or levels, so there is nothing to evaluate."
    parts = []
    for evaluation, title in _TITLES.items():
        without = of_levels if evaluation == LABELLING_ERROR else ()
        ours = [_line(row) for row in rows if row["evaluation"] == evaluation and row["study"] not in without]
        papers = [
            (
                f"the paper's {p.test_set}",
                "mrin",
                p.n,
                f"{p.overlap:.3f}",
                f"{p.random_overlap:.3f}",
                f"{p.win_rate:.0%}",
                *[""] * 4,
            )
            for p in published()
            if p.evaluation == evaluation
        ]
        parts += [_table(title, _HEADER, ours + papers)] if ours else []
    kinds = [
        (row["test_set"], row["evaluation"], *_line(row)[1:6])
        for row in by_kind
        if row["method"] in SHOWN and row["study"] not in of_levels
    ]
    parts += [_table("Labelling errors by kind", (_HEADER[0], "kind", *_HEADER[1:6]), kinds)] if kinds else []
    gains = [
        (row["test_set"], row["method"], row["n"], _number(row["accuracy"], ".1%"), *_estimate(row, "gain", "+z.1%"))
        for row in predicted
        if int(row["n"])
    ]
    header: tuple[str, ...] = ("test set", "explanation", "n", "accuracy", "gain", "95% interval")
    parts += [_table("Does an explanation help a stand-in to predict the agent?", header, gains)] if gains else []
    agent = [
        (row["test_set"], row["predictor"], row["n"], *(_number(row[key]) for key in OF_THE_AGENT))
        for row in agent_rows
    ]
    header = ("test set", "predictor", "n", "error (zeros = 1)", "precision at 10", "detail precision")
    parts.append(
        _table("The agent, beside the mean target, and that with the cell to the left repeated", header, agent)
    )
    parts.append("The paper's figures are context, not a target: its data and its partners differ.")
    return "\n\n".join(parts)


def _line(row: dict[str, str]) -> tuple[object, ...]:
    overlaps = _number(row["overlap"]), _number(row["random_overlap"])
    rates = *_estimate(row, "win_rate", ".0%"), *_estimate(row, SWAP_WIN_RATE, ".0%")
    return row["test_set"], row["method"], row["n"], *overlaps, *rates, row["distinct"]


def _estimate(row: dict[str, str], name: str, form: str) -> tuple[str, str]:
    """A value and its interval."""
    low, high = (_number(row[f"{name}_{end}"], form) for end in ("low", "high"))
    return _number(row[name], form), f"{low} to {high}" if row[f"{name}_low"] else "-"


def _test_set(row: dict[str, str], real: Collection[str]) -> str:
    note = " (simulated training data)" if row["study"] in real else " (simulated)"
    return row["study"] + note * (row["simulated"] == "True")


def _number(text: str, form: str = ".3f") -> str:
    return format(float(text), form) if text else "-"


def _table(title: str, header: Sequence[str], lines: Sequence[Sequence[object]]) -> str:
    align = ["left"] * (2 + ("kind" in header))
    align += ["right"] * (len(header) - len(align))
    return f"{title}\n{tabulate(lines, header, disable_numparse=True, colalign=align)}"
