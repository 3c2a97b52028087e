"""The report's main tables as LaTeX. They need the package booktabs, and nothing else."""

from collections.abc import Iterable, Iterator, Sequence

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR, PREDICTION
from mrin.evaluation.estimate import Estimate
from mrin.report.checks import Checked
from mrin.report.comparison import Compared, Spread, Variant
from mrin.report.contents import Contents
from mrin.report.scores import TITLES, paper_scores, run_predictions, run_scores
from mrin.report.wording import (
    ACCURACY,
    INTERVALS,
    JACKKNIFE,
    OVERLAP,
    WINS,
    count,
    interval,
    method,
    number,
    one_line,
    points,
    points_interval,
)

Line = str | Sequence[str]  # a heading across the table, or a row's cells

_ESCAPES = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    # Braces keep these from being read as an option of the `\\` before them, or from joining into other signs.
    | {letter: f"{{{letter}}}" for letter in "[]*'`"}
    | {"-": "-{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}"}
    | {"’": "'", "–": "--", "−": "$-$", "±": r"$\pm$"}
)
_VARIANTS_ON_A_PAGE = 12
_MARGINS = f"Several seeds give their mean ± standard deviation. One run gives {INTERVALS}."


def latex_tables(contents: Contents, checks: Sequence[Checked], comparison: Sequence[Compared]) -> dict[str, str]:
    """Each file's name and text."""
    tables = {name: _evaluation(contents, name) for name in TITLES} | {"agent": _agent(contents)}
    if contents.tables[PREDICTION]:
        tables[PREDICTION] = _prediction(contents)
    if checks:
        tables["faithfulness"] = "\n".join(map(_check, checks))
    if comparison:
        tables["comparison"] = "\n".join(
            table for position, each in enumerate(comparison, 1) for table in _compared(each, position)
        )
    return {name: f"% Needs \\usepackage{{booktabs}}.\n{text}" for name, text in tables.items()}


def escaped(text: str) -> str:
    """LaTeX that prints this text."""
    return one_line(text).translate(_ESCAPES)


def _evaluation(contents: Contents, evaluation: str) -> str:
    lines: list[Line] = []
    for scores in run_scores(contents, evaluation) + paper_scores(evaluation):
        lines.append(f"{scores.name} ({scores.origin}), {count(scores.n, 'example')}")
        for each in scores.methods:
            name = "mrin, published" if each.method == "paper" else method(each.method)
            rates = _estimate(each.win_rate, WINS), _estimate(each.swap_win_rate, WINS)
            lines.append([name, _estimate(each.overlap, OVERLAP), *rates, number(each.distinct, ".0f")])
        if scores.n:
            lines.append(["random levels", _estimate(scores.random_overlap, OVERLAP), "", "", ""])
    caption = (
        f"{TITLES[evaluation]} Nearest state and best level are controls. Wins are over random levels. Swap wins are "
        f"over the levels named for other participants, where any fixed level has 50%. In brackets: {INTERVALS}."
    )
    return _table(evaluation, caption, "llllr", [["method", "overlap", "wins", "swap wins", "levels"]], lines)


def _prediction(contents: Contents) -> str:
    lines: list[Line] = []
    for predictions in run_predictions(contents):
        lines.append(f"{predictions.name} ({predictions.origin}), {count(predictions.n, 'question')}")
        for name, each in predictions.methods.items() if predictions.n else ():
            gains = (
                f"{points(gain.value)} {points_interval(*gain[1:])}" for gain in (each.gain, each.gain_over_placebo)
            )
            lines.append([method(name), _estimate(each.accuracy, ACCURACY), *gains])
    caption = (
        "How often a stand-in for the designer picks the agent’s next addition out of four, given an explanation of "
        f"the last turn. Gains are in percentage points. In brackets: {JACKKNIFE}."
    )
    header = ["explanation", "accuracy", "gain over none", "gain over placebo"]
    return _table(PREDICTION, caption, "llll", [header], lines)


def _agent(contents: Contents) -> str:
    lines: list[Line] = []
    for row in contents.tables["agent"]:
        heading = f"{row['study']} ({contents.origin(row['study'])}), {count(int(row['n']), 'instance')}"
        values = (number(Estimate.of(row, name).value, ".3f") for name in ("relative_error", "precision_at_10"))
        lines += [heading] * (heading not in lines) + [
            [row["predictor"], _estimate(Estimate.of(row, "detail_precision"), ".2f"), *values]
        ]
    caption = "The agent on held-out instances. The baseline ignores the state, and predicting zeros has an error of 1."
    header = ["predictor", "detail precision", "squared error", "precision at 10"]
    return _table("agent", caption, "llrr", [header], lines or ["No instance was held out."])


def _check(checked: Checked) -> str:
    check = checked.check
    header = ["method", check.heading, *(heading for _, heading, _ in check.more), "n"]
    lines = [
        [
            method(row.method),
            _estimate(row.estimate, check.form),
            *(number(value, form) for value, (_, _, form) in zip(row.more, check.more, strict=True)),
            row.n,
        ]
        for row in checked.rows
    ]
    caption = f"{check.title} ({checked.origin}). {check.question} In brackets: {check.intervals}."
    return _table(check.measure, caption, "ll" + "r" * (len(header) - 2), [header], lines)


def _compared(compared: Compared, position: int) -> Iterator[str]:
    """A float cannot break across pages, so many runs make several."""
    about = f"Runs on {compared.study} ({compared.origin})."
    if sets := compared.set_numbers():
        about += " Only runs with the same set of examples can be compared."
    names = {each.runs[0]: _name(each, sets.get(each.runs[0]), tag=compared.mixed) for each in compared.variants}
    for part, first in enumerate(range(0, len(compared.variants), _VARIANTS_ON_A_PAGE), 1):
        variants = compared.variants[first : first + _VARIANTS_ON_A_PAGE]
        header = [["", "actions", "", "labelling errors", ""], ["", "overlap", "wins", "overlap", "wins"]]
        lines = [line for each in variants for line in _variant(each, compared.methods, names[each.runs[0]])]
        yield _table(
            f"comparison-{position}-{part}", f"{about} {_MARGINS}", "lllll", header, lines, size="footnotesize"
        )
        agents = [[names[each.runs[0]], *_agent_cells(each)] for each in variants]
        header = [["run", "detail precision", "squared error", "precision at 10"]]
        caption = f"{about} The agents on held-out instances. Several seeds give their mean ± standard deviation."
        yield _table(f"agents-{position}-{part}", caption, r"p{0.4\linewidth}lll", header, agents, size="footnotesize")


def _variant(variant: Variant, methods: Sequence[str], title: str) -> Iterator[Line]:
    examples = " and ".join(map(variant.examples, (EXPLAINABILITY, LABELLING_ERROR)))
    yield f"{title}; n = {examples}"
    for name in methods:
        measures = ("overlap", OVERLAP), ("win_rate", WINS)
        cells = (_spread(variant.score(each, name, key), form) for each in TITLES for key, form in measures)
        yield [method(name), *cells]


def _name(variant: Variant, example_set: int | None, *, tag: bool) -> str:
    notes = [variant.settings, count(len(variant.runs), "seed") * (len(variant.runs) > 1)]
    notes += [f"set {example_set}"] if example_set else []
    listed = "; ".join(filter(None, [*notes, "with simulated data" * (tag and variant.simulated)]))
    return variant.group + f" ({listed})" * bool(listed)


def _agent_cells(variant: Variant) -> list[str]:
    return [_spread(variant.agent(name), ".3f") for name in ("detail_precision", "relative_error", "precision_at_10")]


def _estimate(estimate: Estimate, form: str) -> str:
    return f"{number(estimate.value, form)} {interval(estimate.low, estimate.high, form)}".strip()


def _spread(spread: Spread, form: str) -> str:
    return f"{number(spread.mean, form)} {spread.margin(form)}".strip()


def _table(
    label: str, caption: str, columns: str, header: Sequence[Sequence[str]], lines: Iterable[Line], size: str = "small"
) -> str:
    """Every text that comes in is plain, and is escaped here."""

    def row(line: Line) -> str:
        if not isinstance(line, str):
            return " & ".join(map(escaped, line)) + r" \\"
        # No width of its own, so that a long heading wraps without stretching the last column.
        heading = rf"\makebox[0pt][l]{{\parbox[t]{{\linewidth}}{{\raggedright\itshape\strut {escaped(line)}\strut}}}}"
        return rf"\addlinespace {heading} \\"

    return "\n".join(
        [
            r"\begin{table*}",
            rf"\centering\{size}\setlength{{\tabcolsep}}{{4pt}}\setlength{{\belowcaptionskip}}{{6pt}}",
            rf"\caption{{{escaped(caption)}}}",
            rf"\label{{tab:mrin-{label.replace('_', '-')}}}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{columns}@{{}}}}",
            r"\toprule",
            *map(row, header),
            r"\midrule",
            *map(row, lines),
            r"\bottomrule",
            r"\end{tabular*}",
            "\\end{table*}\n",
        ]
    )
