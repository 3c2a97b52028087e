"""A run's last words."""

import sys
import time
from itertools import product

from mrin.evaluation.printout import summary_text
from mrin.layout import MAIN, NAMES, NEXT, Results
from mrin.store.folders import Store
from mrin.store.manifest import MANIFEST
from mrin.tables import read_table
from mrin.wiring.request import Request

_BEGAN = time.time()


def say_results(request: Request, store: Store) -> None:
    """The summary if the main run's is among what was asked for, and where the results are."""
    results = Results(store.root)
    files = {
        run: {name for job in jobs if (part := store.part(job)) for name in part.files}
        for run, jobs in request.wanted.items()
    }
    listed = [run for run in files if request.runs[run].paths or (run == MAIN and request.has_named_targets)]
    if MAIN in listed and NAMES.comparison().as_posix() in files[MAIN] and results.has(NAMES.settings()):
        intakes = {path.stem: read_table(path) for path in map(results.intake, request.runs[MAIN].plan.rosters)}
        real = [study for study, rows in intakes.items() if all(row["simulated"] == "False" for row in rows)]
        print(f"\n{summary_text(results, real)}")
    print(f"\nThe results are in {store.root.resolve()}")
    shown = [NAMES.report(), NAMES.evaluation("summary"), NAMES.faithfulness("summary"), NAMES.blackbox("index.html")]
    for run, name in product(listed, [*shown, NAMES.comparison()] if len(request.runs) > 1 else shown):
        if name.as_posix() in files[run] and (path := request.runs[run].folder / name).exists():
            print(f"  {path}")
    for folder in (request.runs[run].folder for run in request.wanted):
        if (folder / NEXT / MANIFEST).exists():
            print(f"What does not belong with the run in {folder} is in {folder / NEXT}, until `mrin run` finishes it.")


def say_errors(store: Store) -> None:
    """Repeat the failed jobs' own messages, which Snakemake's account of the failure buries."""
    logs = (log for log in sorted((store.root / "logs").rglob("*.log")) if log.stat().st_mtime >= _BEGAN)
    lines = (line for log in logs for line in log.read_text("utf-8", errors="replace").splitlines())
    for line in dict.fromkeys(line for line in lines if line.startswith("Error: ")):
        print(f"\n{line}", file=sys.stderr)
