"""Remove the results of logs, instances and studies that are gone."""

import shutil
from collections.abc import Collection
from pathlib import Path

from mrin.wiring.plan import Plan


def remove_stale(plan: Plan) -> None:
    """Only in the folders that hold one result per study, log or instance."""
    results, studies = plan.results, list(plan.rosters)
    for place in results.study, results.intake, results.tensors:
        _keep_only(place("_").parent, [place(name) for name in studies], f"*{place('_').suffix}")
    for place in results.activations, results.test_ids:
        _keep_only(place("_").parent, [place(name) for name in plan.test], f"*{place('_').suffix}")
    simulated = [path for name in studies for path in plan.log_source(name)]
    in_use = [Path(each.logs).resolve() for each in plan.settings.studies if each.logs]
    folder = results.simulated("_").parent
    simulated += [old for old in folder.glob("*/") if any(_nested(old.resolve(), logs) for logs in in_use)]
    _keep_only(folder, simulated, "*/")  # an earlier simulation stays if a study reads it as its logs

    _keep_only(results.replay("_", "_").parents[1], [results.replay(name, "_").parent for name in studies], "*/")
    for name in studies:
        _keep_only(results.replay(name, "_").parent, plan.replays(name), "*.json")
    folders = {name: results.explanation(name, "_").parent for name in plan.test}
    _keep_only(results.explanation("_", "_").parents[1], folders.values(), "*/")
    for name, folder in folders.items():
        if results.test_ids(name).exists():
            _keep_only(folder, results.explanations(name), "*.json")
    _remove_stale_logs(plan)


def _remove_stale_logs(plan: Plan) -> None:
    """A job's log is named for its study, or for its result."""
    results = plan.results
    for step in "simulate", "cocreate", "tensors", "activations":
        _keep_only(results.logs / step, [results.logs / step / f"{name}.log" for name in plan.rosters], "*.log")
    for step, place in ("replay", results.replay), ("explain", results.explanation):
        folder = results.logs / step
        _keep_only(folder, [folder / name for name in plan.rosters], "*/")
        _keep_only(
            folder,
            [log for log in folder.glob("*/*.log") if place(log.parent.name, log.stem).exists()],
            "*/*.log",
        )


def _keep_only(folder: Path, wanted: Collection[Path], pattern: str) -> None:
    for path in set(folder.glob(pattern)) - set(wanted):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _nested(first: Path, second: Path) -> bool:
    return first.is_relative_to(second) or second.is_relative_to(first)
