"""A run's jobs as the few stages that a person watches."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mrin.store.jobs import JobSpec
from mrin.wiring.execution import Execution

EXPLAINING = "Explaining the test instances"
_COCREATING = "Simulating studies with the agent"
_TITLES = {  # by step
    "simulate": "Simulating studies",
    "replay": "Reading logs",
    **dict.fromkeys(["tensors", "training-set"], "Making instances"),
    "train": "Training",
    "cocreate": _COCREATING,
    "fit": "Fitting methods",
    "rank": "Ranking the participants",
    "activations": "Running the agent on the test sets",
    "explain-study": EXPLAINING,
    **dict.fromkeys(["evaluate", "compare", "rankings"], "Evaluating"),
    "conditions": "Comparing the conditions",
    "export": "Exporting the agent",
    **dict.fromkeys(["retrain", "attribute"], "Retraining"),
    **dict.fromkeys(["measure", "faithfulness"], "Measuring faithfulness"),
    **dict.fromkeys(["blackbox-tables", "sprite-importance"], "Running the model-agnostic methods"),
    **dict.fromkeys(["excerpt", "report", "blackbox-page"], "Writing pages"),
    "publish": "Publishing the results",
    "bench": "Benchmarks",
}


class Watched(NamedTuple):
    """What is shown of a job."""

    stage: str
    run: str = ""
    folder: Path | None = None  # its own, if it is a step's job


def planned_stages(jobs_by_rule: Mapping[str, int]) -> Counter[str]:
    """How many jobs each stage has."""
    stages: Counter[str] = Counter()
    for rule, count in jobs_by_rule.items():
        stages.update({title: count} if rule != "total" and (title := _title_of(rule)) else {})
    for execution in Execution.current:
        for spec in execution.placed():
            if _reads_cocreated(spec, execution) and stages[_TITLES[spec.job.step]]:
                stages.update({_TITLES[spec.job.step]: -1, _COCREATING: 1})
    return +stages


def watched(rule: str, wildcards: Mapping[str, str]) -> Watched | None:
    """None for a job that does no work, such as a target's."""
    for execution in Execution.current:
        if job := execution.job_with(wildcards.get("key", "")):
            spec = execution.keys.specs[job]
            title = _COCREATING if _reads_cocreated(spec, execution) else _TITLES.get(spec.job.step, rule)
            return Watched(title, spec.run, None if "instance" in wildcards else execution.store.files(job))
    return Watched(title) if (title := _title_of(rule)) else None


def runs_asked_for() -> list[str]:
    return [run.name for execution in Execution.current for run in execution.asked_runs()]


def _title_of(name: str) -> str:
    """A rule of the user's own is a stage by itself. Ours are known by their logs, since a module may rename them."""
    rule = Execution.current[0].workflow.get_rule(name) if Execution.current else None
    if rule and rule.norun:
        return ""
    step = str(rule.log[0]).partition("results/logs/")[2].partition("/")[0] if rule and rule.log else ""
    return _TITLES.get(step, name)


def _reads_cocreated(spec: JobSpec, execution: Execution) -> bool:
    """Such logs come after training, and would keep the stages before it open."""
    if spec.job.step not in ("replay", "tensors") or not spec.job.inputs:
        return False
    first = execution.keys.specs[spec.job.inputs[0]]
    return first.job.step == "cocreate" or _reads_cocreated(first, execution)
