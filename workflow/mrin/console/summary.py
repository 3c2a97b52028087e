"""A run's summary: what it found, where its results are, and what to do next."""

import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mrin.attribution.methods import FITTED, SHOWN
from mrin.console import failures
from mrin.console.invocation import Invocation, options_for
from mrin.console.logger import LogHandler
from mrin.faithfulness.schedule import PARTS
from mrin.game.definition import MARIO
from mrin.layout import MAIN, NAMES, NEXT
from mrin.report.wording import count, method, number, one_line
from mrin.store.manifest import MANIFEST, Published, read_manifest
from mrin.tables import read_table
from mrin.wiring.execution import Execution
from mrin.wiring.request import Request
from mrin.wiring.runs import CHOSEN_RUN, Run

_WIDTH = 100
_FEW = 3  # runs to tell of one by one
_MOST_STUDIES = 5


class _Outcome:
    """Of what was asked of one run, all that is now published."""

    def __init__(self, run: Run, request: Request) -> None:
        self.name, self.root, self.folder, self.run = run.name, request.keys.store.root, request.folder(run), run
        jobs = set(request.publication(run).jobs)
        self._places: dict[str, Path] = {}
        found = set()
        for folder in self.folder / NEXT, self.folder:
            for record in (each for each in read_manifest(folder).records if each.id in jobs):
                self._places |= dict.fromkeys(record.files, folder)
                found.add(record.id)
        self.is_whole = found >= jobs  # `--until` stops short
        self.is_evaluated = self.place(NAMES.settings()) is not None
        self._was_finished = lambda: request.was_finished(run)

    def place(self, result: Path) -> Path | None:
        folder = self._places.get(result.as_posix())
        return folder and folder / result

    def is_finished(self) -> bool:
        """Whether it is evaluated, though that was not asked for just now."""
        return self.is_evaluated or self._was_finished()

    def intakes(self) -> dict[str, Path]:
        return {study: path for study in self.run.splits if (path := self.place(NAMES.intake(study)))}

    def explanations(self) -> Path | None:
        """Their folder."""
        folder = NAMES.explanation("_", "_").parts[0]
        return next((root / folder for name, root in self._places.items() if name.startswith(f"{folder}/")), None)

    def checks(self) -> list[Path]:
        """Its tables of faithfulness."""
        return [path for part in PARTS if (path := self.place(NAMES.faithfulness(part)))]


def after_plain_snakemake(execution: Execution) -> None:
    """With Snakemake's own output, the summary has the tables too."""
    if not LogHandler.current:
        workflow, given = execution.workflow, execution.workflow.config_settings
        typed_in, options = (
            Path(workflow.workdir_init),
            options_for(workflow.main_snakefile, given.configfiles, given.config_args or ()),
        )
        invocation = Invocation(typed_in, Path(os.path.relpath(".", typed_in)), os.environ.get(CHOSEN_RUN, ""), options)
        print(f"\n{summary(execution, invocation, with_tables=True)}\n", flush=True)


def after_a_plain_failure(execution: Execution) -> None:
    """Repeat the failed jobs' own messages, which Snakemake's account of the failure buries."""
    if not LogHandler.current:
        for cause in failures.causes(sorted((execution.store.root / "logs").rglob("*.log"))):
            print(f"\n{cause}", file=sys.stderr)


def summary(execution: Execution, invocation: Invocation, *, with_tables: bool = False) -> str:
    """After a run that went well. `with_tables` puts the main run's scores first, beside the paper's."""
    if not (runs := execution.asked_runs()):
        return ""
    request = execution.request
    outcomes = {run.name: _Outcome(run, request) for run in runs}
    if not all(each.is_whole for each in outcomes.values()):
        return f"Not all was made, so the results are as they were. To go on: {invocation.rerun()}"
    told = [outcomes[run.name] for run in execution.targets.in_focus()]
    first, few = told[0], told if len(told) <= _FEW else []
    paragraphs = [_tables(first)] if with_tables and first.name == MAIN and first.is_evaluated else []
    paragraphs.append("\n".join(_studies(first)))
    paragraphs += _findings(few, (outcomes[run.name] for run in request.runs if run.name in outcomes))
    paragraphs += ["\n".join(_checks(each)) for each in few]
    paragraphs.append("\n".join(_conditions(first)))
    places = [*_places(told, outcomes, request), *_waiting(list(outcomes.values()))]
    uncompared = first.is_evaluated and len(told) > 1 and MAIN not in outcomes
    comparing = f"Next, put these runs beside the main one: {invocation.rerun(every_run=True)}"
    paragraphs += ["\n".join(places), comparing if uncompared else _next(first, invocation)]
    return "\n\n".join(filter(None, paragraphs))


def _tables(outcome: _Outcome) -> str:
    from mrin.evaluation.printout import summary_text

    intakes = {study: read_table(path) for study, path in outcome.intakes().items()}
    real = [study for study, rows in intakes.items() if all(row["simulated"] == "False" for row in rows)]
    of_levels = [study for study, split in outcome.run.splits.items() if split.of_levels]
    return summary_text(Published(outcome.folder), real, of_levels)


def _studies(outcome: _Outcome) -> Iterator[str]:
    """What each gave, if that is the news, and always which of the user's files were not used as they stand."""
    lines = []
    for study, path in outcome.intakes().items():
        rows, split = read_table(path), outcome.run.splits[study]
        simulated = [row["simulated"] == "True" for row in rows]
        files = count(len(rows), "level" if split.of_levels else "log")
        origin = " (simulated)" if all(simulated) else " (partly simulated)" if any(simulated) else ""
        unused = sum(row["instances"] == "0" for row in rows)
        kinds = {
            "left out": unused,
            "used in part": sum(bool(row["left_out"]) and row["instances"] != "0" for row in rows),
            "with warnings": sum(bool(row["warnings"]) for row in rows),
        }
        remarks = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
        remarks = "" if outcome.run.settings.study(study).simulate else remarks
        if remarks or not (outcome.is_evaluated or outcome.checks()):
            instances = count(sum(int(row["instances"]) for row in rows), "instance")
            why = f" Of those files: {remarks}. See why in {path.resolve()}" if remarks else ""
            lines.append(f"Study {study}{origin}: {instances} from {files}.{why}")
    yield from lines[:_MOST_STUDIES]
    if more := lines[_MOST_STUDIES:]:
        yield f"For {len(more)} more studies, see {(outcome.folder / NAMES.intake('_')).parent.resolve()}"


def _findings(told: Sequence[_Outcome], outcomes: Iterable[_Outcome]) -> Iterator[str]:
    """Paragraphs with what the report opens with. Beside the main run, that is the first run of each other agent."""
    if not any(each.is_evaluated for each in told):
        return
    # These bring NumPy, which planning does without.
    from mrin.finished import FinishedRun
    from mrin.report.checks import read_checks
    from mrin.report.contents import read_contents
    from mrin.report.finding import finding, first_of_each_agent, method_descriptions, setting

    if [each.name for each in told] == [MAIN]:
        told = first_of_each_agent((each.run.settings.agent, each) for each in (*told, *outcomes) if each.is_evaluated)
    methods = (f"“{method(name)}” {about}" for name, about in method_descriptions(["mrin", *FITTED]).items())
    yield textwrap.fill(" ".join([setting(told[0].run.settings.game or MARIO), *methods]), _WIDTH)
    for outcome in (each for each in told if each.is_evaluated):
        found = finding(read_contents(FinishedRun.open(outcome.root, outcome.name)), read_checks(outcome.checks()))
        whose = found.agent + f" (run {outcome.name})" * (outcome.name != MAIN)
        lines = [textwrap.fill(f"The finding for {whose}: {found.headline}", _WIDTH)]
        lines += [textwrap.fill(each, _WIDTH, initial_indent="- ", subsequent_indent="  ") for each in found.evidence]
        yield "\n".join(lines)


def _checks(outcome: _Outcome) -> Iterator[str]:
    if not outcome.checks():
        return
    from mrin.report.checks import read_checks

    whose = "" if outcome.name == MAIN else f" of the run {outcome.name}"
    yield f"The tests of faithfulness{whose}:"
    for checked in read_checks(outcome.checks()):
        rows = [row for row in checked.rows if row.method in (*SHOWN, "random")]
        values = ", ".join(f"{row.method} {number(row.estimate.value, checked.check.form)}" for row in rows)
        title = f"{checked.check.title} ({checked.check.heading}; {checked.origin})"
        yield f"  {title}: {values or 'nothing to measure'}"


def _conditions(outcome: _Outcome) -> Iterator[str]:
    if table := outcome.place(NAMES.conditions()):
        from mrin.report.conditions import read_analyses

        for each in read_analyses(table.with_name)[:_MOST_STUDIES]:
            yield textwrap.fill(one_line(f"The conditions of {each.study} ({each.origin}): {each.finding()}"), _WIDTH)


def _places(told: Sequence[_Outcome], outcomes: dict[str, _Outcome], request: Request) -> Iterator[str]:
    yield f"The results are in {told[0].root.resolve()}"
    if len(told) > _FEW:
        yield f"  The {len(told)} runs: from {told[0].folder} to {told[-1].folder}"
    for outcome in told if len(told) <= _FEW else []:
        named = {
            "The report": NAMES.report(),
            "The scores": NAMES.evaluation("summary") if not outcome.place(NAMES.report()) else None,
            "The agent": NAMES.agent() if not (outcome.is_evaluated or outcome.checks()) else None,
            "The agent for Keras": NAMES.keras() if outcome.run.settings.agent != "local" else None,
            "The conditions": NAMES.conditions("conditions.html") if not outcome.place(NAMES.report()) else None,
            "Faithfulness": NAMES.faithfulness("summary"),
            "The model-agnostic methods": NAMES.blackbox("index.html"),
        }
        places = {title: path for title, name in named.items() if name and (path := outcome.place(name))}
        if outcome.checks() and "Faithfulness" not in places:
            places["Faithfulness"] = outcome.checks()[0] if len(outcome.checks()) == 1 else outcome.checks()[0].parent
        if not outcome.is_evaluated and (explained := outcome.explanations()):
            places["The explanations"] = explained
        yield from (f"  {title}: {path.resolve()}" for title, path in places.items())
    if len(request.runs) > 1 and MAIN in outcomes and (path := outcomes[MAIN].place(NAMES.comparison())):
        yield f"  The runs side by side: {path.resolve()}"


def _waiting(runs: Sequence[_Outcome]) -> Iterator[str]:
    for outcome in [each for each in runs if (each.folder / NEXT / MANIFEST).exists()][:_FEW]:
        until = ", until `mrin run` finishes it" if outcome.run.trains else ""
        yield f"What does not belong with the run in {outcome.folder} is in {outcome.folder / NEXT}{until}."


def _next(outcome: _Outcome, invocation: Invocation) -> str:
    if outcome.place(NAMES.blackbox("index.html")) and not outcome.is_evaluated:
        return "Next, open that page in a browser."
    if outcome.is_finished():
        for study in outcome.run.test_sets:
            if instances := Published(outcome.folder).instances_of(study):
                command = invocation.on(
                    outcome.root, outcome.name, "explain", f"{study}/{instances[len(instances) // 2]}"
                )
                return f"Next, see one explanation: {command}"
        return f"Next, design a level with the agent: {invocation.on(outcome.root, outcome.name, 'serve')}"
    if not outcome.run.trains:
        return "Next, open that page in a browser."
    return f"Next, finish the run and write its report: {invocation.rerun()}"
