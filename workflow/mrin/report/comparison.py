"""The named runs side by side, from the rows of results/comparison.tsv."""

from collections.abc import Sequence
from typing import NamedTuple

from mrin.evaluation.estimate import Estimate
from mrin.layout import MAIN
from mrin.report.contents import Contents, grouped, kind_of, shown_in
from mrin.report.scores import Scores, scores_of
from mrin.report.wording import interval, number, points, points_interval
from mrin.tables import TextRow


class Spread(NamedTuple):
    """One measure of the runs that differ only in their seeds."""

    mean: float | None
    sd: float | None
    runs: list[Estimate]

    def margin(self, form: str) -> str:
        """The standard deviation of several runs, or the 95% interval of one."""
        if len(self.runs) == 1:
            return interval(self.runs[0].low, self.runs[0].high, form)
        return "" if self.sd is None else f"± {number(self.sd, form).rstrip('%')}"

    def margin_in_points(self) -> str:
        """The same for a difference between two shares."""
        if len(self.runs) == 1:
            return points_interval(self.runs[0].low, self.runs[0].high)
        return "" if self.sd is None else f"± {points(self.sd).lstrip('+')}"


class Variant(NamedTuple):
    """The runs of one entry of the config that differ only in their seeds, on one test set."""

    rows: list[TextRow]

    @property
    def group(self) -> str:
        return self.rows[0]["group"]

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(row["run"] for row in self.rows))

    @property
    def swept(self) -> str:
        """What tells it from the other variants of its group."""
        return self.rows[0]["variant"]

    @property
    def settings(self) -> str:
        """What all of its runs change, and what it sweeps, even where that is as in the main run."""
        first, *others = (row["changes"].split(", ") for row in self.rows)
        shared = [part for part in first if all(part in each for each in others)]
        swept = self.swept.split(", ")
        return ", ".join(filter(None, [*(part for part in shared if part not in swept), *swept]))

    @property
    def changed(self) -> dict[str, str]:
        """Its first run's values for the settings in which that differs from the main run."""
        return dict(part.partition("=")[::2] for part in self.rows[0]["changes"].split(", "))

    @property
    def tests(self) -> set[str]:
        """What its runs were tested on. Runs with an entry in common met the very same turns."""
        return {row["test_digest"] for row in self.rows}

    @property
    def simulated(self) -> bool:
        return any(row["simulated"] == "True" for row in self.rows)

    def examples(self, evaluation: str) -> str:
        """Their number, or its range where the seeds give different test sets."""
        counts = sorted({int(row["n"]) for row in self.rows if row["evaluation"] == evaluation}) or [0]
        return f"{counts[0]:,}" + f"–{counts[-1]:,}" * (len(counts) > 1)

    def score(self, evaluation: str, method: str, measure: str) -> Spread:
        """The `overlap`, `win_rate`, `swap_win_rate` or `gain` of a method."""
        return _spread([r for r in self.rows if (r["evaluation"], r["method"]) == (evaluation, method)], measure)

    def agent(self, measure: str) -> Spread:
        """The agent's `detail_precision`, `relative_error` or `precision_at_10`, which every row of a run repeats."""
        return _spread(list({row["run"]: row for row in self.rows}.values()), measure)


class Compared(NamedTuple):
    """Every run that has one test set."""

    study: str
    origin: str
    variants: list[Variant]
    methods: list[str]
    main_agent: str  # the kind that a run has unless it changes that
    is_with_the_agent: bool  # whether each agent was the partner in its own copy of the study

    @property
    def agents(self) -> set[str]:
        return {each.changed.get("agent", self.main_agent) for each in self.variants}

    @property
    def has_same_targets(self) -> bool:
        """Whether its agents' squared errors can be compared, since each is measured on the agent's own targets."""
        targets = {
            tuple(pair for pair in each.changed.items() if pair[0].startswith("targets.")) for each in self.variants
        }
        return self.agents == {"local"} or len(self.agents) == len(targets) == 1

    @property
    def mixed(self) -> bool:
        """Whether only some of the runs rest on simulated data."""
        return len({each.simulated for each in self.variants}) > 1

    def alike(self) -> list["Compared"]:
        """Its variants, divided into those that were tested on the same examples, and so can be compared."""
        groups: list[list[Variant]] = []
        for variant in self.variants:
            same = next((group for group in groups if any(self._are_alike(variant, each) for each in group)), None)
            if same:
                same.append(variant)
            else:
                groups.append([variant])
        return [self._replace(variants=group) for group in groups]

    def _are_alike(self, one: Variant, other: Variant) -> bool:
        """Other seeds only draw further samples of the same examples, unless the examples depend on the agent."""
        return one.tests == other.tests if self.is_with_the_agent else not one.tests.isdisjoint(other.tests)

    def set_numbers(self) -> dict[str, int]:
        """For each run, which of the sets of examples it met, from 1. It is empty if all runs met the same."""
        groups = enumerate(alike := self.alike(), 1)
        return {run: at for at, group in groups for each in group.variants for run in each.runs if alike[1:]}


class ComparedRun(NamedTuple):
    name: str
    changes: str
    seed: str
    training_seed: str
    scores: dict[str, list[Scores]]  # of each evaluation
    agent: dict[str, TextRow]  # on each test set


def compared_test_sets(contents: Contents) -> list[Compared]:
    """Empty where there is no named run."""
    if all(row["run"] == MAIN for row in contents.comparison):
        return []
    # Format 2 has no digest, but it is known that each agent's own study has other examples.
    own = {study.name for study in contents.settings.studies if study.needs_agent}
    table = [{"test_digest": row["run"] * (row["study"] in own)} | row for row in contents.comparison]
    return [
        Compared(
            study,
            _origin(contents, rows),
            [Variant(each) for group in grouped(rows, "group").values() for each in grouped(group, "variant").values()],
            shown_in(rows),
            contents.settings.agent,
            study in own,
        )
        for study, rows in grouped(table, "study").items()
    ]


def compared_runs(contents: Contents) -> list[ComparedRun]:
    """Each run's own scores, with those of the controls."""
    return [
        ComparedRun(
            name,
            rows[0]["changes"],
            rows[0]["seed"],
            rows[0]["training_seed"],
            {
                evaluation: [scores_of(own, _origin(contents, own)) for own in grouped(some, "study").values()]
                for evaluation, some in grouped(rows, "evaluation").items()
            },
            {row["study"]: row for row in rows},
        )
        for name, rows in grouped(contents.comparison, "run").items()
    ]


def _origin(contents: Contents, rows: Sequence[TextRow]) -> str:
    """Of one test set's rows. A row says only whether any of its data is simulated."""
    flags = {row["simulated"] == "True" for row in rows}
    same_studies = not any("studies" in row["changes"] for row in rows)
    if flags == {False}:
        return "real" if same_studies and not contents.has_levels else "supplied"
    if len(flags) > 1:
        return "some runs with simulated data"
    wholly = same_studies and kind_of(list(contents.studies.values())) == "simulated"
    return "simulated" if wholly else "with simulated data"


def _spread(rows: Sequence[TextRow], measure: str) -> Spread:
    mean, sd = (Estimate.of(rows[0], f"{measure}_{part}").value if rows else None for part in ("mean", "sd"))
    return Spread(mean, sd, [Estimate.of(row, measure) for row in rows])
