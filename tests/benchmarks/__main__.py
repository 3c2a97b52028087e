"""Run one part of the `bench` target: python -m tests.benchmarks PART OUT.tsv [THREADS]

To read some parts' tables side by side: python -m tests.benchmarks show OUT.tsv ...

Each measurement has a process of its own, so that its peak memory is its own.
"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from mrin.paths import ROOT
from mrin.tables import read_table, write_table
from tests.benchmarks.studies import SIZES
from tests.benchmarks.watching import watch

SHARED = ROOT.parent / "shared/data"
CORPORA = ("vglc/super-mario-bros", "games/lode-runner", "games/kid-icarus")
COLUMNS = ("case", "variant", "seconds", "peak_mb", "note")


def measurements(threads):
    """For each part, the (module, function, arguments) of generators of rows."""
    return {
        "steps": [
            ("steps", "fused", [4000, threads]),
            ("steps", "fused", [4000, threads, 8800]),
            ("steps", "fused", [19_200, threads]),
            ("steps", "keras_xla", [threads]),
            ("steps", "authors", [threads]),
        ],
        "digits": [("digits", "run", [])],
        "library": [
            *[("library", "against_peers", [name]) for name in ("mnist-mlp", "fashion-cnn")],
            *[("library", "faithfulness", [name]) for name in ("digits-resnet", "digits-lstm", "diabetes-mlp")],
            *[("library", "structured", [name]) for name in ("plays-transformer", "plays-convolutions")],
            *[("library", "structured", [name]) for name in ("digits-segments", "digits-two-heads")],
            ("library", "structured", ["fashion-two-heads"]),
            *[("facts", name, []) for name in ("run", "kronfluence", "bergson")],
            ("library", "tracked", []),
            ("library", "at_size", [60_000]),
            ("library", "removal", []),
            *[("transfer", "run", [tuned]) for tuned in (False, True)],
        ],
        "repair": [
            *[
                ("repair", name, [task])
                for name in ("repairs", "effects", "times")
                for task in ("images", "text", "table")
            ],
            ("repair", "repairs", ["digits", [0, 1, 2], ["none", "lookalikes"]]),
            ("repair", "effects", ["digits", ["lookalikes"]]),
            *[("repair", "positions", [name]) for name in ("plays-transformer", "digits-segments")],
            *[("repair", "structured_effects", [name]) for name in ("plays-convolutions", "digits-two-heads")],
        ],
        "blackbox": [("blackbox", "run", [])],
        "generation": [("generation", "from_the_corpus", [str(SHARED / name)]) for name in CORPORA],
        "ranking": [("ranking", "nonsense", [])],
        "run": [("studies", "whole", [threads])],
        "targets": [("studies", "targets", [threads])],
        **{size: [("studies", "run", [size, threads])] for size in SIZES},
    }


def main(part, out, threads="2"):
    rows = []
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else every job would compile the package anew
    for measurement in measurements(int(threads))[part]:
        command = [sys.executable, "-m", "tests.benchmarks", "measure", json.dumps(measurement)]
        output, _, peak_mb = watch(command, stderr=None)
        rows += [{"peak_mb": peak_mb} | json.loads(line) for line in output.splitlines() if line.startswith("{")]
    write_table(Path(out), COLUMNS, rows)


def measure(text):
    module, function, arguments = json.loads(text)
    for row in getattr(import_module(f"tests.benchmarks.{module}"), function)(*arguments):
        kept = {column: row[column] for column in COLUMNS if column in row}
        print(json.dumps(kept), flush=True)
        print(kept, file=sys.stderr, flush=True)


def join(out, *tables):
    write_table(Path(out), COLUMNS, [row for table in tables for row in read_table(Path(table))])


def show(*tables):
    """Print some parts' results as one Markdown table, with a column for each variant, and then their notes."""
    rows = [row for table in tables for row in read_table(Path(table))]
    cases = {}
    for row in rows:
        seconds, mb = float(row["seconds"] or "nan"), float(row["peak_mb"] or 0)
        time = f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s" if seconds >= 0.1 else ""
        time = time or (f"{seconds * 1000:.2g} ms" if row["seconds"] else "")
        memory = f", {mb / 1000:.1f} GB" if mb >= 500 else ""
        cases.setdefault(row["case"], {"": row["case"]})[row["variant"]] = time + memory
    print(tabulate(cases.values(), "keys", "github", disable_numparse=True))
    print(*(f"\n{row['case']} ({row['variant']}): {row['note']}" for row in rows if row["note"]), sep="")


if __name__ == "__main__":
    helpers = {"measure": measure, "join": join, "show": show}
    helpers[sys.argv[1]](*sys.argv[2:]) if sys.argv[1] in helpers else main(*sys.argv[1:])
