"""The analysis of conditions, for the terminal."""

import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from mrin.report.conditions import Analysed, mean_cell
from mrin.report.wording import one_line


def conditions_text(analyses: Sequence[Analysed]) -> str:
    parts = []
    for each in analyses:
        lines = [["participants", *(row["participants"] for row in each.conditions)]]
        lines += [
            [measure.title.lower(), *(" ".join(mean_cell(row, name)) for row in each.conditions)]
            for name, measure in each.measures.items()
        ]
        table = tabulate(lines, ["", *(one_line(row["condition"]) for row in each.conditions)], disable_numparse=True)
        parts.append(
            f"Conditions of {each.study} ({each.origin}): means over participants, with 95% intervals\n{table}"
        )
        parts.append("\n".join(textwrap.fill(one_line(text), 110) for text in (each.finding(), *each.notes())))
    return "\n\n".join(parts)
